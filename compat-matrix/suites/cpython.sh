# title: CPython
# does: The regression tests for files, processes, signals, threads and sockets. The VSOCK tests never
# does: run, natively or under ukrun: a network namespace would not keep them from the machine's own VSOCK
# packages: python3=/usr/bin/python3 libpython3.11-testsuite=/usr/lib/python3*/test/test_os.py
# needs: namespaces
# parts: test_multiprocessing_fork test_subprocess test_signal test_socket test_asyncio test_io
# parts: test_os test_posix test_shutil test_tempfile test_pathlib test_glob test_file test_fileio test_filecmp
# parts: test_stat test_fcntl test_mmap test_posixpath test_genericpath test_pty test_openpty
# parts: test_popen test_fork1 test_wait3 test_wait4 test_resource test_eintr test_faulthandler
# parts: test_thread test_threading test_threading_local test_threadsignals test_queue
# parts: test_select test_selectors test_poll test_epoll test_ssl test_httpservers

version() {
	python3 -c 'import platform; print(platform.python_version())'
}

setup() {
	:
}

run() {
	python3 -m test --verbose3 --timeout 600 --ignore '*VSOCK*' --junit-xml "$PWD/report.xml" "$1" >&2 || true
	python3 - <<-'END'
		import xml.etree.ElementTree as tree
		for test in tree.parse("report.xml").iter("testcase"):
		    tags = {child.tag for child in test}
		    verdict = "fail" if tags & {"error", "failure"} else "skip" if "skipped" in tags else "pass"
		    print(verdict, test.get("name", "unnamed").removeprefix("test."))
	END
}
