"""From a line's signs to the text of its numbers, and to whatever speaks against trusting it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from math import prod

from edge_mnn.ocr.recognition import FRAME, PRINT_SIGN, SCRAWL_SIGN, Line, Symbol
from edge_mnn.ocr.strips import BAND

# Gaps, in heights of the writing.
WORD_GAP = 0.3  # parts a word from the number that it labels
APART = 0.8  # parts two numbers, if their own digits stand much closer
WIDEST_STEP = 2.0  # from one digit of a number to the next, as with small writing in large boxes
STRAY_INK = 0.05  # about half of a 1


@dataclass
class Decoded:
    text: str = ""
    signs: list[Symbol] = field(default_factory=list)  # one for each character of the text but its spaces
    confidence: float = 1.0
    doubt: str | None = None
    scrawled: bool = False  # there is handwriting that is no number


def spell(line: Line, digits_only: bool, wanted: Callable[[Symbol], bool]) -> Decoded:
    """The numbers of which some character is `wanted`."""
    spelling = Decoded()
    texts = []
    for group in _split(line.signs, _space_between(line.signs)):
        if any(map(wanted, group)):
            signs = [sign for sign in _without_words(group, spelling) if sign.text.isdigit() or not digits_only]
            texts.append(_number(signs, spelling))
    spelling.text = " ".join(filter(None, texts))
    if not spelling.signs:
        return spelling
    if line.stray_ink > STRAY_INK and not digits_only:
        spelling.doubt = spelling.doubt or "there is ink beside the number that is not explained"
    # Doubt about a mark matters only where it would change the number, and about a character only close to it.
    first, last = spelling.signs[0], spelling.signs[-1]
    clarity = line.character_clarity[_frame(first.start - 1.5) : _frame(last.end + 1.5)].prod()
    if not digits_only:
        clarity *= line.mark_clarity[_frame(first.start - 1.5) : _frame(last.middle)].prod()
    spelling.confidence = float(clarity) * prod(sign.chance for sign in spelling.signs)
    return spelling


def disown_fragments(signs: list[Symbol], is_cut: Callable[[Symbol], bool]) -> None:
    """A sliver at the picture's side, well away from the rest, is a neighbour's edge rather than a 1 or a minus."""
    gaps = [after.start - before.end for before, after in pairwise(signs)]
    for end, others in (0, gaps[1:]), (-1, gaps[:-1]):
        sign = signs[end] if gaps else None
        if (
            sign
            and sign.end - sign.start < 0.3
            and gaps[end] > max(0.55, 1.8 * max(others, default=0))
            and is_cut(sign)
        ):
            sign.text = SCRAWL_SIGN


def _frame(along: float) -> int:
    return max(0, int(along * BAND / FRAME))


def _split(signs: list[Symbol], parts: Callable[[Symbol, Symbol], bool]) -> list[list[Symbol]]:
    groups = [signs[:1]]
    for before, after in pairwise(signs):
        if parts(before, after):
            groups.append([])
        groups[-1].append(after)
    return groups


def _space_between(signs: list[Symbol]) -> Callable[[Symbol, Symbol], bool]:
    """Digits in boxes stand far apart too, but evenly: a space is a step much longer than the line's others."""
    steps = sorted(b.middle - a.middle for a, b in pairwise(signs) if a.text.isdigit() and b.text.isdigit())
    usual = min(steps[(len(steps) - 1) // 2], WIDEST_STEP) if len(steps) > 1 else 1.4

    def parts(before: Symbol, after: Symbol) -> bool:
        return after.start - before.end > APART and after.middle - before.middle > 1.9 * usual

    return parts


def _without_words(signs: list[Symbol], spelling: Decoded) -> list[Symbol]:
    """Drop the letters, and any digit that is only a word's o or l. All but a printed label leave a doubt."""
    kept = []
    for word in _split(signs, lambda before, after: after.start - before.end > WORD_GAP):
        digits = sum(sign.text.isdigit() for sign in word)
        scrawls, prints = (sum(sign.text == kind for sign in word) for kind in (SCRAWL_SIGN, PRINT_SIGN))
        if scrawls + prints <= digits or scrawls + prints == 0:
            kept += [sign for sign in word if sign.text not in (SCRAWL_SIGN, PRINT_SIGN)]
        if scrawls + prints and (prints < 2 or prints < 2 * (digits + scrawls)):
            spelling.doubt = "there is a letter, or a crossed-out or cut-off digit, in or beside the number"
            spelling.scrawled |= scrawls > prints
    return kept


def _number(signs: list[Symbol], spelling: Decoded) -> str:
    """A leading dash is a minus sign and a point between digits is a point. Any other mark leaves a doubt."""
    if not any(sign.text.isdigit() for sign in signs):
        return ""
    text = ""
    for sign, following in zip(signs, [*signs[1:], None], strict=True):
        before_digit = following is not None and following.text.isdigit()
        if sign.text.isdigit() or (before_digit and (text[-1:].isdigit() if sign.text == "." else not text)):
            text += sign.text
            spelling.signs.append(sign)
        else:
            spelling.doubt = spelling.doubt or "there is a dot or dash that is neither a point nor a minus sign"
    return text
