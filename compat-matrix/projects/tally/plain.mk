CFLAGS = -O2 -g

test: check
	./check

check: check.o libtally.a
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^

libtally.a: tally.o
	$(AR) rcs $@ $^

check.o tally.o: tally.h
