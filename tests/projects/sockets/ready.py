"""Prints a free port; or, given one, waits until a server listens there."""
import socket
import sys
import time

if len(sys.argv) == 1:
    print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])
    sys.exit()
for _ in range(3000):
    if socket.socket().connect_ex(("127.0.0.1", int(sys.argv[1]))) == 0:
        sys.exit()
    time.sleep(0.02)
sys.exit("nothing listens")
