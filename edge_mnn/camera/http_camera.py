"""A camera that answers HTTP with one picture, or with an MJPEG stream."""

import io
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPResponse, IncompleteRead, parse_headers

from edge_mnn.camera.frames import Frame, frame_of_file
from edge_mnn.camera.streams import Decode, StreamCamera
from edge_mnn.imaging.formats import HEAD_BYTES, Kind, kind_by_content
from edge_mnn.records import EdgeMnnError, PictureError
from edge_mnn.store.address import Address
from edge_mnn.store.http_client import HttpClient
from edge_mnn.store.settings import CameraSettings

MOST_MB = 20
MOST_BYTES = MOST_MB * 10**6


class HttpCamera(StreamCamera):
    def __init__(self, address: Address, settings: CameraSettings) -> None:
        super().__init__(f"the camera at {address}", settings.timeout_seconds)
        self._client, self._long_side = HttpClient(address, settings.timeout_seconds), max(settings.size)

    def close(self) -> None:
        self._closing.set()
        self._client.interrupt()
        super().close()

    def _connect(self) -> Iterator[Decode]:
        with closing(self._client) as client:
            with client.deadline():
                answer = client.ask()
                is_stream = answer.headers.get_content_maintype() == "multipart"
                picture = b"" if is_stream else self._read(answer, answer.length)
            if not is_stream:
                yield partial(self._decode, picture)
                return
            pictures = self._parts(answer)
            while True:
                with client.deadline():
                    picture = next(pictures)
                yield partial(self._decode, picture)

    def _parts(self, stream: HTTPResponse) -> Iterator[bytes]:
        """Cameras differ in the dashes before the boundary, and in whether they give a part's length."""
        boundary = (stream.headers.get_boundary() or "").strip("-").encode()
        self._until(boundary, stream)
        while True:
            length = parse_headers(stream).get("Content-Length", "").strip()
            if length.isdecimal() and len(length) < 20:
                yield self._read(stream, int(length))
                self._until(boundary, stream)
            else:
                yield self._until(boundary, stream)

    def _until(self, boundary: bytes, stream: HTTPResponse) -> bytes:
        """What comes before the next line that is a boundary."""
        before = io.BytesIO()
        while line := stream.readline(2**16):
            if line.strip(b"-\r\n ") == boundary and (boundary or line.startswith(b"--")):
                return before.getvalue()
            before.write(line)
            self._limit(before.tell())
        raise IncompleteRead(b"")

    def _read(self, stream: HTTPResponse, length: int | None) -> bytes:
        self._limit(length or 0)
        content = stream.read(MOST_BYTES + 1 if length is None else length)
        self._limit(len(content))
        if len(content) < (length or 0):
            raise IncompleteRead(b"")
        return content

    def _limit(self, size: int) -> None:
        if size > MOST_BYTES:
            raise EdgeMnnError(f"{self.name} sends over {MOST_MB} MB for one picture: check camera.url")

    def _decode(self, picture: bytes) -> Frame:
        if kind_by_content(picture[:HEAD_BYTES]) in (None, Kind.PDF):
            hint = "put the address of its JPEG or its MJPEG stream in camera.url, not that of its page"
            raise EdgeMnnError(f"{self.name} sends no picture: {hint}")
        try:
            return frame_of_file(picture, self._long_side, time.monotonic())
        except PictureError as error:
            raise EdgeMnnError(f"{self.name} sends a picture that cannot be used: {error}") from error
