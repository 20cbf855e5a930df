# title: TSan
# does: Tests the C library with ThreadSanitizer, which must also find a planted race
# packages: gcc=/usr/bin/gcc make=/usr/bin/make

version() {
	gcc -dumpfullversion
}

setup() {
	cp -R "$PROJECTS/tally/." .
}

run() {
	# gcc 12's runtime fails on kernels that randomize 32 bits of an address.
	setarch -R make -f plain.mk CFLAGS='-g -fsanitize=thread'
	setarch -R ./check race 2>report || echo "status $?"
	grep -o -m 1 'data race .* in add_text' report
}
