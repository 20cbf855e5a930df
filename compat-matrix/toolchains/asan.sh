# title: ASan
# does: Tests the C library with AddressSanitizer, which must also find a planted leak
# packages: gcc=/usr/bin/gcc make=/usr/bin/make
# quick: yes

version() {
	gcc -dumpfullversion
}

setup() {
	cp -R "$PROJECTS/tally/." .
}

run() {
	make -f plain.mk CFLAGS='-g -fsanitize=address,undefined'
	./check leak >/dev/null 2>report || echo "status $?"
	grep -o -m 1 'in tally_new .*tally.c:[0-9]*' report
}
