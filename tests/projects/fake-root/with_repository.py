"""Serves repository/ on the loopback, makes it apt's only source, and runs a shell script meanwhile."""
import functools
import http.server
import subprocess
import sys
import threading

handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="repository")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run("rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*", shell=True, check=True)
with open("/etc/apt/sources.list", "w") as sources:
    print(f"deb [trusted=yes] http://127.0.0.1:{server.server_port} ./", file=sources)
sys.exit(subprocess.run(["sh", "-ec", sys.argv[1]]).returncode)
