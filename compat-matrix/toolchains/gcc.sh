# title: gcc
# does: Builds and tests a threaded C library, then again with link-time and profile-guided optimization
# packages: gcc=/usr/bin/gcc make=/usr/bin/make
# quick: yes

version() {
	gcc -dumpfullversion
}

setup() {
	cp -R "$PROJECTS/tally/." .
}

run() {
	make -f plain.mk CC=gcc
	gcc -O2 -fprofile-generate -pthread -o tuned check.c tally.c
	./tuned
	gcc -O2 -flto -fprofile-use -fprofile-correction -Werror=missing-profile -pthread -o tuned check.c tally.c
	./tuned
}
