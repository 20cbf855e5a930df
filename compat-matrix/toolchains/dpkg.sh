# title: dpkg
# does: Builds, installs, runs and purges a package that adds a user; with `--fake-root`
# packages: dpkg=/usr/bin/dpkg passwd=/usr/sbin/useradd
# needs: root namespaces

version() {
	dpkg-query -W -f '${Version}' dpkg
}

setup() {
	cp -R "$PROJECTS/package" .
	chmod -R u=rwX,go=rX package
}

run() {
	dpkg-deb --root-owner-group --build package greeter.deb
	dpkg --install greeter.deb
	dpkg --verify greeter
	setpriv --reuid greeter --regid greeter --clear-groups greeter
	stat -c '%n %U:%G %A' /usr/bin/greeter /var/lib/greeter /var/lib/greeter/last
	dpkg --purge greeter
	getent passwd greeter || echo 'the user is gone'
}
