# title: Go
# does: The standard library's tests, with -short
# packages: golang-go=/usr/bin/go gcc=/usr/bin/gcc
# needs: namespaces
# parts: net/http net os os/exec os/signal syscall io/fs path/filepath

version() {
	go env GOVERSION | sed 's/^go//'
}

setup() {
	go test -vet=off -c -o tests "$1"
}

run() {
	tests=$PWD/tests
	cd "$(go env GOROOT)/src/$1" || exit
	"$tests" -test.short -test.v -test.timeout 10m >"$tests.log" 2>&1 || true
	cat "$tests.log" >&2
	awk -v package="$1" '$1 == "---" { print tolower(substr($2, 1, 4)), package "." $3 }' "$tests.log"
}
