# nginx with two workers: a file by sendfile, and through a proxy on a Unix socket.

setup() {
	cp "$PROJECTS/sockets/ready.py" "$PROJECTS/sockets/nginx.conf" .
	seq 500000 >numbers
}

run() {
	port=$(python3 ready.py)
	sed "s/PORT/$port/" nginx.conf >own.conf
	/usr/sbin/nginx -p "$PWD" -c own.conf -e stderr &
	python3 ready.py "$port"
	for path in numbers direct/numbers missing; do
		curl -s -m 60 --noproxy "*" -w "%{http_code}\n" -o fetched "http://127.0.0.1:$port/$path"
		cksum <fetched
	done
	kill -QUIT $!
	wait $!
}
