# title: ccache
# does: Builds the C library twice; the second build must come from the cache
# packages: gcc=/usr/bin/gcc make=/usr/bin/make ccache=/usr/bin/ccache

version() {
	ccache --version | sed 's/.* //'
}

setup() {
	cp -R "$PROJECTS/tally/." .
	touch -d '1 hour ago' ./*
}

run() {
	make -f plain.mk CC='ccache gcc'
	rm ./*.o
	make -f plain.mk CC='ccache gcc'
	ccache --print-stats | grep -x 'direct_cache_hit.2'
}
