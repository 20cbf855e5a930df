# Servers and clients in Go.

setup() {
	cp "$PROJECTS/sockets/main.go" .
}

run() {
	CGO_ENABLED=0 GOPROXY=off go run main.go
}
