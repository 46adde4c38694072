"""The allowed values that a reading comes near to. They are only ever offered to a person."""

from collections.abc import Collection, Iterator

DIGITS = "0123456789"
LONGEST = 16  # characters; the texts that are two slips away grow with its square


def near_values(text: str, allowed: Collection[str], limit: int) -> list[str]:
    """Those that are at most two slips away, nearest first. The time does not depend on the list's length."""
    text = "".join(text.split())
    if not 0 < len(text) <= LONGEST:
        return []
    one_away = set(_slips(text))
    found = [text] * (text in allowed) + sorted(value for value in one_away - {text} if value in allowed)
    if len(found) < limit and len(text) > 4:  # in a shorter one, two slips leave too little
        found += sorted({value for near in one_away for value in _slips(near) if value in allowed} - one_away)
    return found[:limit]


def _slips(text: str) -> Iterator[str]:
    """The text with one character left out, added, changed, or swapped with the next."""
    for place in range(len(text) + 1):
        before, rest = text[:place], text[place:]
        yield before + rest[1:]
        yield before + rest[1:2] + rest[:1] + rest[2:]
        for digit in DIGITS:
            yield before + digit + rest
            yield before + digit + rest[1:]
