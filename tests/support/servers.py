"""An HTTP server on loopback that fails on request, and a receiver of webhooks built on it."""

import json
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def self_signed(folder):
    """The files of a new certificate for 127.0.0.1, and of its key."""
    certificate, key = folder / "ca.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    return certificate, key


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ConnectionError):
            if fault := self.server.next_fault(self):
                self.fail(fault)
            else:
                self.server.serve(self)

    def do_POST(self):
        self.do_GET()

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def fail(self, fault):
        """A fault is `drop`, `stall`, `drip`, `garbage` or a status. A redirect leads to /moved."""
        if fault == "stall":
            self.rfile.read(1)  # until the client gives up
        elif fault == "drip":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
            while not self.server.closing.wait(0.02):
                self.wfile.write(b".")
        elif fault == "garbage":
            self.wfile.write(f"what is {self.path}?\r\n".encode())
        elif fault != "drop":
            self.answer(fault, Location="/moved")

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`serve(request)` answers whatever meets no fault. `faults` is used up from its start; None is no fault."""

    def __init__(self, serve, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.serve, self.faults, self.closing = serve, [], threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def next_fault(self, request):
        return self.faults.pop(0) if self.faults and request.path != "/moved" else None

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Receiver(Server):
    def __init__(self, tls=None):
        super().__init__(self.take, tls)
        self.events, self.requests = [], []

    def take(self, request):
        self.requests.append((request.command, request.path, dict(request.headers)))
        if request.command == "POST":
            self.events.append(json.loads(request.body))
        request.answer(200)

    def ids(self):
        """Each once, in the order in which they first came."""
        return list(dict.fromkeys(event["id"] for event in list(self.events)))
