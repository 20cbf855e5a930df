# npm upgrades, runs and removes a local package that was installed on the host.

quiet_npm() {
	npm --silent --offline --no-audit --no-fund --no-update-notifier "$@"
}

setup() {
	cp -R "$PROJECTS/node/." .
	touch shout/dropped-later
	tar -czf old.tgz shout
	rm shout/dropped-later
	sed -i 's/1\.0\.0/2.0.0/' shout/package.json
	tar -czf new.tgz shout
	cd app || exit
	quiet_npm install ../old.tgz
}

run() {
	cd app || exit
	node_modules/.bin/shout before
	quiet_npm install ../new.tgz
	find node_modules -printf '%p %M\n' | sort
	quiet_npm test
	quiet_npm uninstall shout
	find node_modules ! -type d
	cat package.json
}
