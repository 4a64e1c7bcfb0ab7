"""Runs `tickscope view`, and asks it things over HTTP."""

import http.client
import json
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import harness


class Viewer:
    def __init__(self, tickscope, *arguments, prefix=(), **options):
        self.process = tickscope.spawn(*prefix, harness.TOOL, "view", "--port", "0", *arguments,
                                       **options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        self.port = urlsplit(self.url).port
        self.root = urlsplit(self.url).path

    def send(self, path, body=None, method=None, **headers):
        """A path that starts with a slash is sent as it is; any other follows the token."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=harness.PATIENCE_S)
        connection.request(method or ("GET" if body is None else "POST"),
                           path if path.startswith("/") else self.root + path, body, headers)
        return connection

    def ask(self, *arguments, **headers):
        connection = self.send(*arguments, **headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def table(self, *arguments):
        response = self.ask(*arguments)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def status(self, key):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return dict(line.split(":", 1) for line in lines)[key].split()

    def requests_at_work(self):
        count = 0
        for task in Path(f"/proc/{self.process.pid}/task").iterdir():
            try:
                count += (task / "comm").read_text() == "watch\n"
            except OSError:  # the thread has ended
                pass
        return count

    def home(self, verb, **options):
        return self.table(f"api/home/{verb}?{urlencode(options)}")["rows"]

    def order(self, verb, **options):
        """Asks Home to do something, as the page would. Underscores stand for dashes."""
        query = urlencode({name.replace("_", "-"): value for name, value in options.items()})
        return self.ask(f"api/home/{verb}?{query}", "", Origin=f"http://127.0.0.1:{self.port}")

    def await_state(self, **wanted):
        def matching():
            (state,) = self.home("state")
            return wanted.items() <= state.items() and state

        return harness.wait_until(matching, f"Home to have {wanted}")
