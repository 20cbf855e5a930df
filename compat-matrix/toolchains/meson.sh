# title: Meson
# does: Configures, builds, tests and installs the C library
# packages: gcc=/usr/bin/gcc meson=/usr/bin/meson

version() {
	meson --version
}

setup() {
	cp -R "$PROJECTS/tally/." .
}

run() {
	meson setup build
	meson compile -C build >&2
	meson test -C build | grep '^Ok: *1'
	meson install -C build --destdir "$PWD/installed"
}
