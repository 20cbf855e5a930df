# title: musl
# does: Builds and tests the C library against musl, dynamic and static
# packages: musl-tools=/usr/bin/musl-gcc make=/usr/bin/make

version() {
	musl-ldd 2>&1 | sed -n 's/^Version //p'
}

setup() {
	cp -R "$PROJECTS/tally/." .
}

run() {
	make -f plain.mk CC=musl-gcc
	rm check
	make -f plain.mk CC=musl-gcc LDFLAGS=-static
}
