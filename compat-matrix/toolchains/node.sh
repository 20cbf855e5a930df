# title: node
# does: npm install and npm test, with a file watch and an HTTP server
# packages: nodejs=/usr/bin/node npm=/usr/bin/npm

version() {
	node -p process.versions.node
}

setup() {
	cp -R "$PROJECTS/watcher/." .
	tar -czf shout.tgz -C "$PROJECTS/node" shout
}

run() {
	npm --silent --offline --no-audit --no-fund --no-update-notifier install ./shout.tgz
	npm --no-update-notifier test >report
	grep -E '^(TESTED|ok |# (pass|fail) )' report
}
