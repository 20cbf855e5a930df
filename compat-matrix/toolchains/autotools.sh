# title: autotools
# does: autoreconf with libtool, configure, make check and make install
# packages: gcc=/usr/bin/gcc make=/usr/bin/make autoconf=/usr/bin/autoreconf automake=/usr/bin/automake
# packages: libtool=/usr/bin/libtoolize

version() {
	autoconf --version | sed 's/.* //'
}

setup() {
	cp -R "$PROJECTS/tally/." .
}

run() {
	autoreconf --install
	./configure --prefix="$PWD/installed"
	make -s check install
	find installed -printf '%p %M\n' | sort
}
