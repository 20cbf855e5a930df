"""Reads what ukrun explains and records, and serves files to a guest from the host's loopback."""
import contextlib
import functools
import http.server
import itertools
import json
import re
import shlex
import threading

HOST = "registry.test"
PIN = f"--add-host={HOST}:127.0.0.1"


def explanations(result):
    return [line for line in result.stderr.splitlines() if line.startswith("ukrun: denied: ")]


def hints(result):
    found = (re.match(r"(?:'[^']*'|.)*?; allow with (--.*)", line) for line in explanations(result))
    return [match[1] for match in found if match]


def follow_hints(site, *argv, shell="sh", **options):
    """Pastes the first hint into a shell until the command passes. Returns the hints and its output."""
    pasted = []
    words = [str(word) for word in argv]
    own = list(itertools.takewhile(lambda word: word.startswith("--"), words))
    while len(pasted) < 5:
        result = site.run(shell, "-c", f'ukrun --rm {shlex.join(own)} {" ".join(pasted)} "$@"', "-",
                          *words[len(own):], **options)
        if result.returncode == 0:
            return pasted, result.stdout
        assert hints(result) and hints(result)[0] in explanations(result)[0], result.stderr
        pasted.append(hints(result)[0])
    raise AssertionError(f"still fails with {pasted}:\n{result.stderr}")


def read_events(path, **wanted):
    events = [json.loads(line) for line in path.read_bytes().decode("ascii").splitlines()]
    return [event for event in events if wanted.items() <= event.items()]


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(directory):
    """Yields the port of an HTTP server."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0),
                                         functools.partial(QuietHandler, directory=directory)) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()


def fetch(url):
    return "curl", "-qfsS", url
