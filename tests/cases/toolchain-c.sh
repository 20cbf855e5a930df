# gcc and a recursive, parallel make that rebuilds only what changed.

setup() {
	cp -R "$PROJECTS/c/." .
	mkfifo meeting
}

build() {
	make -j2 --no-print-directory 2>&1 | sort
	./program
}

run() {
	build
	build
	touch -d '1 hour ago' lib/right.o
	sed -i 's/2/60/' lib/right.c
	build
	make -s -j2 rendezvous
	cc -shared -fPIC -o libparts.so lib/left.c lib/right.c
	# shellcheck disable=SC2016 # the dynamic linker expands it
	cc -o dynamic main.c -L. -lparts -Wl,-rpath,'$ORIGIN'
	./dynamic
	cc -static -o static main.c lib/libparts.a
	./static
	cc -fsanitize=address,undefined -o sanitized main.c lib/libparts.a
	ASAN_OPTIONS=detect_leaks=0 ./sanitized
	echo 'not C' >lib/left.c
	touch -d '1 hour ago' lib/left.o
	make -s -j2 2>/dev/null || echo "failed with $?"
}
