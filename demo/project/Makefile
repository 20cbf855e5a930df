CFLAGS = -O2 -Wall

words: words.o count.o

.PHONY: test
test: words
	test "$$(echo 'one two  three' | ./words)" = 3
	test "$$(./words </dev/null)" = 0
	@echo 'both tests pass' | tee test.log
