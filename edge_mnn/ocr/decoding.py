"""From a line's symbols to its numbers, by how numbers are written, with whatever speaks against trusting each."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, prod

from edge_mnn.forms.form import Field
from edge_mnn.nn.recogniser import (
    DASH,
    DIGITS,
    HALF,
    LETTER,
    MARKS,
    POINT,
    PRINT,
    SLASH,
    STRUCK,
    UNIT,
)
from edge_mnn.ocr.recognition import Findings, digit_probability
from edge_mnn.ocr.strips import BAND
from edge_mnn.ocr.symbols import Symbol

# In heights of the writing.
WORD_GAP = 0.25  # parts a label, or a number that is struck out, from the number
SPACE = 0.8  # parts two numbers, if their own digits stand much closer
SIGN_REACH = 1.8  # from the middle of the first digit, within which a faint dash may be its sign
WIDEST_STEP = 2.0  # from one digit of a number to the next, as with small writing in large boxes

# A number, after a printed label or what was struck out, and before a unit, a full stop or what was struck out.
# A label is taken whole: to try every way of splitting a long one would take minutes.
NUMBER = re.compile(
    rf"(?:[{PRINT}][{PRINT}.-]+(?![{PRINT}.-]) ?|{STRUCK}[{STRUCK}.-]* )*"
    rf"(?P<number>(?:- ?)?\d[\d ]*(?:\. ?\d[\d ]*|{HALF})?|{HALF}|) ?"
    rf"(?P<total>{SLASH}[\d ]+)?"
    rf"[{UNIT}. ]*(?:(?<= )(?:[{STRUCK}][{STRUCK}. -]*|[{PRINT}]{{2}}[{PRINT}. -]*))?"
)
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Word:
    """Symbols that stand together on a line."""

    symbols: list[Symbol]  # all of them
    spelled: list[Symbol]  # one for each character of its number; none if it holds no number
    confidence: float  # that this is right, and that nothing was missed or made up
    doubt: str | None = None

    @property
    def text(self) -> str:
        return "".join(symbol.text for symbol in self.spelled)

    @property
    def is_literal(self) -> bool:
        """Whether the text says just what is written, and not .5 for a ½, 15 for 15/20 or 1000 for 1,000."""
        written = "".join(symbol.text for symbol in self.symbols)
        return not (set(written) & {HALF, SLASH} or (THOUSANDS.search(written) and POINT not in self.text))


def decode(symbols: list[Symbol], findings: Findings, field: Field) -> list[Word]:
    """A line's words, from left to right. A line without symbols is one word without any."""
    groups = _split_at_spaces([symbol for symbol in symbols if not (field.digits_only and symbol.text in MARKS)])
    cuts = [(before[-1].middle + after[0].middle) / 2 for before, after in pairwise(groups)]
    words = []
    for group, (start, stop) in zip(groups, pairwise([0, *cuts, inf]), strict=True):
        spelled, doubt = _spell(group, field)
        digits = {symbol.middle for symbol in group if symbol.text in DIGITS + HALF}
        confidence = _characters_complete(findings, start, stop, digits) * prod(each.probability for each in spelled)
        if spelled and not field.digits_only:
            # A mark within a label or a strike, or after the last digit, changes nothing.
            labels = [each.middle for each in group if each.text in PRINT + STRUCK and each.middle < spelled[0].middle]
            first, last = max([start, spelled[0].middle - SIGN_REACH * BAND, *labels]), spelled[-1].middle
            confidence *= prod(peak.certainty for peak in findings.mark_peaks if first < peak.middle < last)
        words.append(Word(group, spelled, confidence, doubt))
    return words


def _split_at_spaces(symbols: list[Symbol]) -> list[list[Symbol]]:
    """Digits in boxes stand far apart too, but evenly: a space is a step much longer than the line's others."""
    steps = sorted(b.middle - a.middle for a, b in pairwise(symbols) if a.text.isdigit() and b.text.isdigit())
    usual = min(steps[(len(steps) - 1) // 2], WIDEST_STEP * BAND) if len(steps) > 1 else 1.4 * BAND
    groups = [symbols[:1]]
    for before, after in pairwise(symbols):
        belongs = after.text in UNIT + SLASH or before.text == SLASH
        if not belongs and after.box[0] - before.box[2] > SPACE * BAND and after.middle - before.middle > 1.9 * usual:
            groups.append([])
        groups[-1].append(after)
    return groups


def _spell(symbols: list[Symbol], field: Field) -> tuple[list[Symbol], str | None]:
    """The symbols of the number's text, and any doubt about it."""
    spaced: list[Symbol | None] = [*symbols[:1]]
    for before, after in pairwise(symbols):
        spaced += [None, after] if after.box[0] - before.box[2] > WORD_GAP * BAND else [after]
    written = "".join(_as_written(symbol) if symbol else " " for symbol in spaced)
    if not (match := NUMBER.fullmatch(written)):
        return _best_effort(symbols), _fault_in(written)
    spelled = _with_halves([symbol for symbol in spaced[slice(*match.span("number"))] if symbol])
    if spelled and match["total"] and int(match["total"][1:].replace(" ", "") or -1) != field.max:
        return spelled, "it is written as a part of a total, and the field's max is not that total"
    if field.digits_only and HALF in written:
        return [symbol for symbol in spelled if symbol.text != POINT], "it has a half, where only digits are expected"
    if not field.display and THOUSANDS.fullmatch("".join(symbol.text for symbol in spelled)):
        if field.decimals is None:
            return spelled, "its point may mark decimals or thousands: set the field's decimals or digits_only"
        if field.decimals == 0:
            return [symbol for symbol in spelled if symbol.text != POINT], None
    return spelled, None


def _as_written(symbol: Symbol) -> str:
    """A unit is passed over in silence, so what is more likely than not something else counts as any letter."""
    return LETTER if symbol.text == UNIT and symbol.probability < 0.5 else symbol.text


def _with_halves(symbols: list[Symbol]) -> list[Symbol]:
    """7½ as 7.5, and ½ as 0.5."""
    if not symbols or symbols[-1].text != HALF:
        return symbols
    *whole, half = symbols
    point = [replace(half, text=text, probability=1.0) for text in (POINT if whole else "0" + POINT)]
    return [*whole, *point, replace(half, text="5")]


def _best_effort(symbols: list[Symbol]) -> list[Symbol]:
    """Of writing that is no proper number: its digits up to any slash, a leading minus, and points between digits."""
    spelled: list[Symbol] = []
    for symbol, following in zip(symbols, [*(each.text for each in symbols[1:]), ""], strict=True):
        if symbol.text == SLASH and spelled:
            break
        fits = spelled[-1].text.isdigit() and symbol.text == POINT if spelled else symbol.text == DASH
        if symbol.text.isdigit() or (fits and following.isdigit()):
            spelled.append(symbol)
    return spelled


def _fault_in(written: str) -> str | None:
    """Why these symbols are no proper number; None if they are clearly no number at all."""
    if not re.search(rf"[\d{HALF}]", written):
        return None
    if STRUCK in written:
        return "a part of the number is struck out"
    if re.search(f"[{LETTER}{PRINT}{UNIT}{SLASH}{HALF}]", written):
        return "there is a letter, a fraction or a cut-off digit in or beside the number"
    return "there is a dot or dash that is neither a point nor a minus sign"


def _characters_complete(findings: Findings, start: float, stop: float, digits: set[float]) -> float:
    """The probability that between two places there are digits just at these. Letters, however many, are no matter."""
    return prod(
        peak.certainty if peak.middle in digits else 1 - digit_probability(peak)
        for peak in findings.character_peaks
        if start <= peak.middle < stop
    )
