# tar, cp and their round trips keep every kind of file with its mode, time and links.

setup() {
	mkdir -p tree/closed tree/empty
	seq 1000 >tree/closed/numbers
	ln -s /nowhere tree/absolute
	ln -s closed/numbers tree/relative
	mkfifo tree/fifo
	truncate -s 20M tree/sparse
	chmod 444 tree/closed/numbers
	chmod 555 tree/closed
}

describe() {
	find "$1" -printf '%P %M %n %T@ %l\n' | sort
}

run() {
	ln tree/sparse tree/twin
	find tree -exec touch -h -d @1234567890 {} +
	tar --sparse -czf tree.tgz tree
	mkdir out
	tar -xpf tree.tgz -C out
	tar --compare -f tree.tgz -C out
	describe out/tree
	cp -a out/tree copy
	describe copy
	cksum copy/closed/numbers copy/twin
}
