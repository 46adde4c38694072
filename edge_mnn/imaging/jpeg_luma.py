"""A progressive JPEG with full-size colour, rewritten as a grey one, whose decoder holds a third as much.

Its brightness has scans of its own, but for the first, which has the mean of each block in all three components.
"""

import re
from collections.abc import Iterator

FRAME, TABLES, SCAN, END = 0xC2, 0xC4, 0xDA, 0xD9
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
RESTART = re.compile(rb"(\xff+[\xd0-\xd7])")
MOST_MEAN_BYTES = 6_000_000  # of the first scan; 80 megapixels of noise have half as many


def without_colour(content: bytes) -> bytes:
    """Each of its three components must be sampled 1 by 1."""
    kept, patterns, luma = [b"\xff\xd8"], dict[int, str](), None
    for marker, header, coded in _segments(content):
        if marker == FRAME:
            header, luma = header[:5] + b"\1" + header[6:9], header[6]
        elif marker == TABLES:
            patterns.update(_patterns(header))
        elif marker == SCAN:
            is_refinement = header[-1] >> 4
            if header[1] != luma or (header[0] > 1 and is_refinement):  # the last bit of a mean hardly shows
                continue
            if header[0] > 1:
                coded = _first_component(coded, [patterns[tables >> 4] for tables in header[2:-3:2]])
                header = b"\1" + header[1:3] + header[-3:]
        kept += [bytes([0xFF, marker]), (len(header) + 2).to_bytes(2), header, coded]
    return b"".join([*kept, bytes([0xFF, END])])


def _segments(content: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each marker up to the last, with its header and any coded data after that."""
    start = 2
    while found := MARKER.search(content, start):
        if (marker := found[0][1]) == END:
            return
        start = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        following = MARKER.search(content, start) if marker == SCAN else None
        yield marker, content[found.end() + 2 : start], content[start : following.start()] if following else b""
    raise EOFError("it has no end")


def _patterns(tables: bytes) -> Iterator[tuple[int, str]]:
    """For each Huffman table, a pattern for one coded mean in a string of bits: a code, and as many bits as it says."""
    while tables:
        lengths = [length for length, count in enumerate(tables[1:17], 1) for _ in range(count)]
        code, choices = 0, []  # the next code, in the highest of 16 bits
        for length, extra_bits in zip(lengths, tables[17:], strict=False):
            choices.append(f"{code >> (16 - length):0{length}b}.{{{extra_bits}}}")
            code += 1 << (16 - length)
        yield tables[0], "|".join(choices)
        tables = tables[17 + len(lengths) :]


def _first_component(coded: bytes, patterns: list[str]) -> bytes:
    if len(coded) > MOST_MEAN_BYTES:
        raise MemoryError
    block = re.compile(f"({patterns[0]})" + "".join(f"(?:{other})" for other in patterns[1:]))
    parts = RESTART.split(coded)
    for index, part in enumerate(parts[::2]):
        bits = bin(int.from_bytes(b"\1" + part.replace(b"\xff\0", b"\xff")))[3:]
        bits = "".join(block.findall(bits))
        bits += "1" * (-len(bits) % 8)
        parts[2 * index] = int(bits or "0", 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")
    return b"".join(parts)
