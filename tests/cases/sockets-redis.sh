# Redis over TCP and a Unix socket, with a replica.

setup() {
	cp "$PROJECTS/sockets/ready.py" .
}

run() {
	port=$(python3 ready.py)
	redis-server --port "$port" --bind 127.0.0.1 --unixsocket first.socket --repl-diskless-sync-delay 0 >log &
	python3 ready.py "$port"
	redis-cli -p "$port" set greeting hello
	redis-benchmark -p "$port" -t incr -n 5000 -c 50 -q >/dev/null
	redis-cli -s first.socket get counter:__rand_int__
	copy=$(python3 ready.py)
	redis-server --port "$copy" --bind 127.0.0.1 --replicaof 127.0.0.1 "$port" >log &
	python3 ready.py "$copy"
	printf "set more 1\nwait 1 30000\n" | redis-cli -p "$port"
	redis-cli -p "$copy" get greeting
	redis-cli -p "$copy" shutdown nosave
	redis-cli -p "$port" shutdown nosave
	wait
}
