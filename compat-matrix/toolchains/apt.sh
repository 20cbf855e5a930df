# title: apt
# does: Installs and purges that package from a repository on loopback; with `--fake-root`
# packages: apt=/usr/bin/apt-get dpkg-dev=/usr/bin/dpkg-scanpackages python3=/usr/bin/python3
# needs: root namespaces

version() {
	apt-get --version | cut -d' ' -f2
}

setup() {
	cp -R "$PROJECTS/package" .
	chmod -R u=rwX,go=rX package
	dpkg-deb --root-owner-group --build package greeter.deb
	dpkg-scanpackages . >Packages
	echo 'deb [trusted=yes] http://127.0.0.1:8080/ ./' >sources.list
}

run() {
	python3 -m http.server --bind 127.0.0.1 8080 >&2 &
	python3 "$PROJECTS/sockets/ready.py" 8080
	set -- -qy -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Acquire::http::Proxy=DIRECT
	apt-get "$@" update >&2
	apt-get "$@" install greeter >&2
	dpkg-query -W -f '${Package} ${Status}\n' greeter
	greeter
	apt-get "$@" purge greeter >&2
	test -e /etc/greeter.conf || echo purged
	kill $!
}
