"""The address of a camera or a webhook. Only its host is ever shown: people put secrets in all the other parts."""

from dataclasses import dataclass, field
from typing import Self
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit

from edge_mnn.records import EdgeMnnError

HTTP = ("http", "https")
KEPT_IN_TARGET = "%/:?#[]@!$&'()*+,;="


@dataclass(frozen=True)
class Address:
    key: str  # the setting that gave it
    parts: SplitResult = field(repr=False)

    @classmethod
    def parse(cls, url: str, key: str, schemes: tuple[str, ...] = HTTP) -> Self:
        """Its faults never quote it."""
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        fault = EdgeMnnError(f"{key} must be {starts}, a host and perhaps a port, as in {schemes[0]}://host:8080/path")
        escapes = "in a password write / ? # [ ] as %2F %3F %23 %5B %5D, and after the host write @ as %40"
        try:
            parts = urlsplit(url.strip())
            if "@" in parts.path + parts.query + parts.fragment:
                raise ValueError  # what looks like the host and port may be a user and half a password
            host, _ = (parts.hostname or "").encode("idna"), parts.port
        except ValueError:
            raise (EdgeMnnError(f"{key} has no clear host and port: {escapes}") if "@" in url else fault) from None
        if parts.scheme not in schemes or not host or not all(32 < byte < 127 for byte in host):
            raise fault
        return cls(key, parts)

    def __str__(self) -> str:
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}"

    @property
    def host(self) -> str:
        return self.parts.hostname or ""

    @property
    def target(self) -> str:
        """The path and the query, as a request gives them."""
        return quote((self.parts.path or "/") + "?" * bool(self.parts.query) + self.parts.query, KEPT_IN_TARGET)

    @property
    def login(self) -> tuple[str, str] | None:
        user, password = self.parts.username, self.parts.password
        return None if user is None else (unquote(user), unquote(password or ""))

    def redirected(self, location: str) -> Self:
        """Where a `Location` header leads. The login goes along only on the same host, and never out of TLS."""
        try:
            new = self.parse(urljoin(f"{self}{self.target}", location).replace("@", "%40"), self.key)
        except (EdgeMnnError, ValueError):
            raise EdgeMnnError(f"{self} redirects to no usable address: check {self.key}") from None
        if not self.is_same_site(new):
            return new
        login = "".join(self.parts.netloc.rpartition("@")[:2])
        return type(self)(self.key, new.parts._replace(netloc=login + new.parts.netloc))

    def is_same_site(self, other: "Address") -> bool:
        return self.host == other.host and (self.parts.scheme, other.parts.scheme) != ("https", "http")
