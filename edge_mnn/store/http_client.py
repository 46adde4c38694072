"""HTTP for a camera or a webhook. Unlike urllib it has a deadline for the whole exchange, and keeps a POST a POST."""

import socket
import ssl
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib import request

from edge_mnn import __version__
from edge_mnn.records import EdgeMnnError
from edge_mnn.store.address import Address

REDIRECTS = (301, 302, 307, 308)
MOST_REDIRECTS = 5
PHRASES = {status.value: status.phrase for status in HTTPStatus}  # a server's own words may repeat the address


class HttpClient:
    """One exchange at a time. Ask, and read the answer, inside `with client.deadline():`."""

    def __init__(self, address: Address, timeout: float) -> None:
        self.address, self.timeout = address, timeout
        self.was_redirected = False
        self._connection: HTTPConnection | None = None
        self._socket: socket.socket | None = None
        self._response: HTTPResponse | None = None

    @contextmanager
    def deadline(self) -> Iterator[None]:
        """Cut off a server that stalls or drips, and turn each fault of the network into one line."""
        late = threading.Event()

        def cut_off() -> None:
            late.set()
            self.interrupt()

        timer = threading.Timer(self.timeout, cut_off)
        timer.daemon = True
        timer.start()
        try:
            yield
            if late.is_set():  # to its reader, an answer that was cut off may have looked whole
                raise TimeoutError
        except (OSError, HTTPException) as error:
            raise EdgeMnnError(self._explain(TimeoutError() if late.is_set() else error)) from None
        finally:
            timer.cancel()

    def ask(self, body: bytes | None = None) -> HTTPResponse:
        """GET, or POST a JSON body, and return an answer of success. A body follows no redirect to another host."""
        address = self.address
        for count in range(MOST_REDIRECTS + 1):
            self.was_redirected = count > 0
            response = self._ask_logged_in(address, body)
            location = response.getheader("Location")
            # After a POST, 303 may mean "done" as well as "log in first".
            if not location or not (response.status in REDIRECTS or (response.status == 303 and body is None)):
                break
            address = address.redirected(location)
            if body is not None and not self.address.is_same_site(address):
                raise EdgeMnnError(f"{self.address} redirects to {address}: if that is right, put it in {address.key}")
        if 200 <= response.status < 300:
            return response
        part = "the user and password in " if response.status in (401, 403) else ""
        hint = "check its own log" if response.status >= 500 else f"check {part}{address.key}"
        answer = f"{response.status} {PHRASES.get(response.status, '')}".strip()
        raise EdgeMnnError(f"{self.address} answers {answer}: {hint}")

    def interrupt(self) -> None:
        """From another thread: end the wait for the server."""
        with suppress(OSError):
            if line := self._socket:
                socket.socket.shutdown(line, socket.SHUT_RDWR)  # below TLS, whose state belongs to the reader

    def close(self) -> None:
        for held in (self._response, self._connection):
            if held:
                held.close()

    def _ask_logged_in(self, address: Address, body: bytes | None) -> HTTPResponse:
        """Basic at once, as curl does, and Digest if the server wants that, as most surveillance cameras do."""
        if address.login is None:
            return self._exchange(address, body, {})
        basic = "Basic " + b64encode(":".join(address.login).encode()).decode()
        response = self._exchange(address, body, {"Authorization": basic})
        if response.status == 401 and (digest := _digest(address, body, response)):
            return self._exchange(address, body, {"Authorization": digest})
        return response

    def _exchange(self, address: Address, body: bytes | None, headers: dict[str, str]) -> HTTPResponse:
        self.close()
        host, port = address.host, address.parts.port
        if address.parts.scheme == "https":
            self._connection = HTTPSConnection(host, port or 443, timeout=self.timeout, context=_tls_context())
        else:
            self._connection = HTTPConnection(host, port or 80, timeout=self.timeout)
        self._connection.connect()
        self._socket = self._connection.sock
        headers |= {"User-Agent": f"edge-mnn/{__version__}", "Connection": "close"}
        headers |= {"Cache-Control": "no-cache"} if body is None else {"Content-Type": "application/json"}
        self._connection.request("GET" if body is None else "POST", address.target, body, headers)
        self._response = self._connection.getresponse()
        return self._response

    def _explain(self, error: Exception) -> str:
        address, key = self.address, self.address.key
        if isinstance(error, TimeoutError):
            return f"{address} did not answer within {self.timeout:g} s: check that it runs, and {key}"
        if isinstance(error, ssl.SSLCertVerificationError):
            hint = "add its authority to the system's, and check this machine's clock"
            return f"the certificate of {address} is not trusted ({error.verify_message}): {hint}"
        if isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionResetError):
            return f"cannot reach {address} ({error.strerror}): check that it runs, and {key}"
        return f"{address} broke off its answer: check that it runs, and {key}"


def _digest(address: Address, body: bytes | None, refusal: HTTPResponse) -> str | None:
    passwords = request.HTTPPasswordMgrWithDefaultRealm()
    passwords.add_password(None, str(address), *address.login or ("", ""))
    for header in refusal.headers.get_all("WWW-Authenticate", []):
        scheme, _, challenge = header.partition(" ")
        with suppress(OSError, ValueError, IndexError):  # a kind of Digest that Python lacks
            if scheme.lower() == "digest":
                asked = request.Request(f"{address}{address.target}", body)
                terms = request.parse_keqv_list(request.parse_http_list(challenge))
                return f"Digest {request.HTTPDigestAuthHandler(passwords).get_authorization(asked, terms)}"
    return None


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()
