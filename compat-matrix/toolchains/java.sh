# title: Java
# does: javac and jar; two JVMs then share a locked, mapped file
# packages: default-jdk-headless=/usr/bin/javac

version() {
	javac -version | cut -d' ' -f2
}

setup() {
	cp -R "$PROJECTS/java/." .
	echo '...... and the rest' >data
}

run() {
	javac Main.java
	jar --create --file main.jar --main-class Main Main.class
	java -jar main.jar
}
