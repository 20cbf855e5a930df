# Servers and clients in Java.

setup() {
	cp "$PROJECTS/sockets/Main.java" .
}

run() {
	java Main.java
}
