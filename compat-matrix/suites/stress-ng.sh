# title: stress-ng
# does: File and process stressors with --verify, for 200 operations or 5 seconds each
# packages: stress-ng=/usr/bin/stress-ng
# needs: namespaces
# parts: access chdir chmod chown copy-file dentry dir dirdeep dirmany dnotify dup fallocate fcntl fifo filename
# parts: flock fpunch hdd inotify lease link locka lockf lockofd mknod pipe readahead rename seek sendfile splice
# parts: symlink sync-file tee touch utime xattr
# parts: daemon eventfd exec fork futex mq msg nice pidfd pthread sem sem-sysv session shm shm-sysv sigchld sigfd
# parts: signal sigpending sigpipe sigq sigsuspend spawn vfork wait zombie

version() {
	stress-ng --version | cut -d' ' -f3
}

setup() {
	:
}

# A stressor that finds a feature missing succeeds with no operation done, which does not count as a pass.
run() {
	verdict=pass
	stress-ng "--$1" 1 "--$1-ops" 200 --timeout 5 --verify --temp-path . --metrics-brief \
		--copy-file-bytes 128M --fallocate-bytes 4M --hdd-bytes 4M --readahead-bytes 4M --seek-size 4M \
		--sync-file-bytes 4M --shm-bytes 1M --shm-sysv-bytes 1M --dirdeep-inodes 500 --dirmany-bytes 0 \
		--chdir-dirs 64 --dir-dirs 256 --dentries 256 --exec-max 4 --pthread-max 32 --zombie-max 32 \
		>"$HOME/log" 2>&1 || verdict=fail
	cat "$HOME/log" >&2
	if [ $verdict = pass ] && ! grep -Eq "\] $1 +[1-9][0-9]* " "$HOME/log"; then verdict=skip; fi
	echo "$verdict $1"
}
