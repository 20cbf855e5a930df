# title: Rust
# does: cargo build and cargo test, with a build script
# packages: cargo=/usr/bin/cargo rustc=/usr/bin/rustc

version() {
	rustc --version | cut -d' ' -f2
}

setup() {
	cp -R "$PROJECTS/rust/." .
}

run() {
	cargo run --offline
	cargo build --offline --verbose 2>&1 | grep -o 'Fresh total'
	cargo test --offline | grep -o '^test result: ok. 1 passed'
}
