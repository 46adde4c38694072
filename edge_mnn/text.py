"""Names, confidences and faults as they are shown in a terminal or a log."""

import errno

_HINTS = {
    errno.ENOENT: "check the path, and that its folder exists",
    errno.ENOTDIR: "check the path",
    errno.EISDIR: "name a file",
    errno.ENAMETOOLONG: "use a shorter name",
    errno.EACCES: "check its owner and mode, and its folder's",
    errno.EPERM: "check its owner and mode, and its folder's",
    errno.EROFS: "use a place that can be written to",
    errno.ENOSPC: "free some space",
    errno.EDQUOT: "free some space",
}


def printable(text: str) -> str:
    r"""The text on one line, with control characters spelled out, as `\n` or `\x1b`."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def confidence_text(confidence: float) -> str:
    """Three decimals, cut and not rounded, so that a confidence just under a bar is not shown as reaching it."""
    return f"{confidence:.9f}"[:5]


def fault_text(error: Exception) -> str:
    """An error as a line with its cause and, if it is one of the system's usual ones, how to fix it."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    cause = f"cannot use {error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{cause}; {_HINTS[error.errno]}" if error.errno in _HINTS else cause
