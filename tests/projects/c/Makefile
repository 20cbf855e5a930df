program: main.o lib/libparts.a
	$(CC) -o $@ $^

lib/libparts.a: FORCE
	$(MAKE) -C lib

# Each of these blocks until the other runs.
.PHONY: rendezvous speak listen FORCE
rendezvous: speak listen
speak:
	echo 'two jobs ran at once' >meeting
listen:
	cat meeting
