"""Users' text as it may be shown in a terminal or a log."""


def printable(text: str) -> str:
    r"""The text on one line, with control characters spelled out, as `\n` or `\x1b`."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
