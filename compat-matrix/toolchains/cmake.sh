# title: CMake with Ninja
# does: Configures, builds, tests and installs the C library
# packages: gcc=/usr/bin/gcc cmake=/usr/bin/cmake ninja-build=/usr/bin/ninja

version() {
	cmake --version | sed 's/cmake version //'
}

setup() {
	cp -R "$PROJECTS/tally/." .
}

run() {
	cmake -G Ninja -B build | grep -v ' done'
	ninja -C build >&2
	ninja -C build
	ctest --test-dir build | grep '100% tests passed'
	cmake --install build --prefix installed
	LD_LIBRARY_PATH=installed/lib installed/bin/check
}
