# title: Redis
# does: A benchmark of 50 clients, a replica, and a restart from the saved file
# packages: redis-server=/usr/bin/redis-server python3=/usr/bin/python3
# needs: namespaces

version() {
	redis-cli --version | cut -d' ' -f2
}

setup() {
	cp "$PROJECTS/sockets/ready.py" .
}

run() {
	redis-server --bind 127.0.0.1 --repl-diskless-sync-delay 0 >&2 &
	python3 ready.py 6379
	redis-benchmark -t incr -n 20000 -q >&2
	redis-server --bind 127.0.0.1 --port 6380 --dbfilename replica.rdb --replicaof 127.0.0.1 6379 >&2 &
	printf 'set greeting hello\nwait 1 60000\nshutdown save\n' | redis-cli
	redis-cli -p 6380 get greeting
	redis-cli -p 6380 shutdown nosave
	wait
	redis-server --bind 127.0.0.1 --port 6381 >&2 &
	python3 ready.py 6381
	printf 'get counter:__rand_int__\nshutdown nosave\n' | redis-cli -p 6381
	wait
}
