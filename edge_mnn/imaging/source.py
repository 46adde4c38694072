"""An open picture file, and its decoders' errors in the user's words."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, BinaryIO

from PIL import Image

from edge_mnn.imaging.formats import Kind, is_whole
from edge_mnn.records import CutOffError, EdgeMnnError, PictureError

# Opening by the plug-in's own class loads no other plug-in, and leaves the limit on size to us.
PLUGINS = {
    Kind.PNG: "Png",
    Kind.JPEG: "Jpeg",
    Kind.WEBP: "WebP",
    Kind.BMP: "Bmp",
    Kind.GIF: "Gif",
    Kind.TIFF: "Tiff",
    Kind.PNM: "Ppm",
}


class PictureFile:
    """An open file of a known kind. It stays open for as long as one of its pages is in use."""

    def __init__(self, file: BinaryIO, kind: Kind) -> None:
        self.file, self.kind = file, kind

    def __del__(self) -> None:
        self.file.close()

    def open_image(self) -> Any:
        """A Pillow picture of which only the header has been read."""
        self.file.seek(0)
        name = PLUGINS[self.kind]
        return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(self.file)

    def length(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def cut_off(self) -> CutOffError:
        return CutOffError(f"the {self.kind} file is cut off or damaged: copy or scan it again")

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Turn whatever a decoder raises into a PictureError."""
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="PIL")  # about odd tags, in pictures that decode well
                yield
        except EdgeMnnError:
            raise
        except (MemoryError, Image.DecompressionBombError) as error:
            raise PictureError("it is too large for the memory: save it smaller, or as a baseline JPEG") from error
        except Exception as error:  # decoders raise a dozen types for bad bytes
            if not is_whole(self.file, self.kind):
                raise self.cut_off() from error
            raise PictureError(f"the {self.kind} file is damaged or of an unusual type: save it again") from error
