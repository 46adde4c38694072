"""What the real picamera2 needs to run on libcamera's virtual camera. For checks only; never on a Pi."""

import mmap
import os
import sys
from contextlib import nullcontext
from types import ModuleType
from typing import Any


class Unused(ModuleType):
    """Stands for the libraries of the screen preview and of raw files."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Unused(name)


sys.modules.update({name: Unused(name) for name in ("pykms", "pidng", "pidng.camdefs", "pidng.core")})


def patch() -> None:
    import libcamera
    from picamera2 import allocators, picamera2

    class MemoryAllocator(allocators.Allocator):
        """Frame buffers in ordinary memory, since there is no DMA heap."""

        def allocate(self, configuration: Any, use_case: str) -> None:
            self.maps: dict[Any, mmap.mmap] = {}
            self.sync = lambda _, buffer, write: nullcontext(self.maps[buffer])
            buffers = {one.stream: [self.new_buffer(one) for _ in range(one.buffer_count)] for one in configuration}
            self.buffers = buffers.get

        def new_buffer(self, stream: Any) -> Any:
            descriptor, luma = os.memfd_create("frame"), stream.stride * stream.size.height
            os.ftruncate(descriptor, stream.frame_size)
            chroma = {"YUV420": [luma // 4] * 2, "NV12": [luma // 2]}.get(str(stream.pixel_format), [])
            planes: list[Any] = []
            for length in (luma, *chroma):  # the virtual pipeline aborts unless each plane is declared
                plane = libcamera.FrameBuffer.Plane()
                plane.fd, plane.offset, plane.length = descriptor, sum(other.length for other in planes), length
                planes.append(plane)
            buffer = libcamera.FrameBuffer(planes)
            self.maps[buffer] = mmap.mmap(descriptor, stream.frame_size)
            os.close(descriptor)
            return buffer

    picamera2.DmaAllocator = MemoryAllocator
    picamera2.Picamera2._get_raw_modes = (
        lambda camera: [  # the virtual camera has no raw stream
            {"format": "YUV420", "size": camera.camera_properties_["PixelArrayActiveAreas"][0][2:]}
        ]
    )
