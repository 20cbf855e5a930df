# title: nginx
# does: Two workers serve a file, directly and through a proxy, before and after a reload
# packages: nginx=/usr/sbin/nginx curl=/usr/bin/curl python3=/usr/bin/python3
# needs: namespaces

version() {
	nginx -v 2>&1 | cut -d/ -f2
}

setup() {
	sed s/PORT/8080/ "$PROJECTS/sockets/nginx.conf" >nginx.conf
	seq 200000 >numbers
}

run() {
	nginx -p "$PWD" -c nginx.conf -e stderr &
	python3 "$PROJECTS/sockets/ready.py" 8080
	for signal in reload quit; do
		curl -sSf -H 'Connection: close' 'http://127.0.0.1:8080/{,direct/}numbers?[1-25]' | cksum
		nginx -p "$PWD" -c nginx.conf -e stderr -s $signal
	done
	wait $!
}
