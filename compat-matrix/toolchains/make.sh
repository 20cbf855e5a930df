# title: make
# does: A recursive, parallel build that rebuilds only what changed
# packages: gcc=/usr/bin/gcc make=/usr/bin/make
# quick: yes

version() {
	make --version | sed 's/GNU Make //'
}

setup() {
	cp -R "$PROJECTS/c/." .
}

run() {
	make -s -j2
	./program
	make -q lib/left.o && echo 'up to date'
	touch -d '1 hour ago' lib/right.o
	sed -i 's/2/60/' lib/right.c
	make -j2 --no-print-directory
	./program
}
