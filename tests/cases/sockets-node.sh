# Servers and clients in node.

setup() {
	cp "$PROJECTS/sockets/main.js" .
}

run() {
	node main.js
}
