# cargo build and cargo test, with a build script.

setup() {
	cp -R "$PROJECTS/rust/." .
}

run() {
	cargo build --offline
	target/debug/total
	cargo build --offline --verbose 2>&1 | grep -o 'Fresh total'
	cargo test --offline >report
	grep '^test adds_up' report
}
