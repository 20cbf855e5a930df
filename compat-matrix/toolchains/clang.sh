# title: clang
# does: Builds and tests the C library, then again as a shared one
# packages: clang=/usr/bin/clang make=/usr/bin/make

version() {
	clang -dumpversion
}

setup() {
	cp -R "$PROJECTS/tally/." .
}

run() {
	make -f plain.mk CC=clang
	clang -O2 -shared -fPIC -o libtally.so tally.c
	clang -pthread -o shared check.c -L. -ltally
	LD_LIBRARY_PATH=. ./shared
}
