"""How numbers are written. Here ? is a letter by hand, A one in print, u one of a unit, and # is struck out."""

import numpy as np
import pytest

from edge_mnn import Field
from edge_mnn.nn.recogniser import CHARACTER_HEAD, MARK_HEAD, STEP
from edge_mnn.ocr.decoding import decode
from edge_mnn.ocr.recognition import Findings
from edge_mnn.ocr.symbols import Symbol
from tests.support.fakes import logits_of

PITCH = 12  # pixels


def words_of(written, change=lambda logits: None, **rules):
    places = {(index + 1) * PITCH: symbol for index, symbol in enumerate(written) if symbol != " "}
    logits = logits_of({x // STEP: symbol for x, symbol in places.items()}, (len(written) + 2) * PITCH // STEP)
    change(logits)
    symbols = [Symbol(symbol, 1.0, x + 1, (x - 4, 6, x + 6, 26), np.zeros(1)) for x, symbol in places.items()]
    return decode(symbols, Findings.of(logits), Field(**rules))


@pytest.mark.parametrize(
    ("written", "rules", "text"),
    [
        ("042", {}, "042"),
        ("-3.5", {}, "-3.5"),
        ("20.", {}, "20"),
        ("12   345", {}, "12 345"),
        ("275uu", {}, "275"),
        ("15   u", {}, "15"),
        ("7½", {}, "7.5"),
        ("½", {}, "0.5"),
        ("## 16", {}, "16"),
        ("16 ##", {}, "16"),
        ("AAAA 16", {}, "16"),
        ("15/20", {"max": 20}, "15"),
        ("1.000", {"decimals": 3}, "1.000"),
        ("1.000", {"decimals": 0}, "1000"),
        ("1.000.-", {"digits_only": True}, "1000"),
        ("0.125", {}, "0.125"),
        ("1234.567", {}, "1234.567"),
        ("/20", {}, ""),
        ("##", {}, ""),
        ("????", {}, ""),
        ("A" * 80 + "?", {}, ""),
        ("", {}, ""),
    ],
)
def test_what_has_one_reading(written, rules, text):
    words = words_of(written, **rules)
    assert " ".join(word.text for word in words if word.text) == text
    assert all(word.doubt is None and word.confidence > 0.99 for word in words)


@pytest.mark.parametrize(
    ("written", "rules", "text", "cause"),
    [
        ("1.000", {}, "1.000", "thousands"),
        ("15/20", {}, "15", "total"),
        ("15/20", {"max": 30}, "15", "total"),
        ("1#3", {}, "13", "struck"),
        ("#3", {}, "3", "struck"),
        ("35?", {}, "35", "letter"),
        ("A35", {}, "35", "letter"),
        ("3u5", {}, "35", "letter"),
        ("25.-", {}, "25", "dot or dash"),
        (".75", {}, "75", "dot or dash"),
        ("12-34", {}, "1234", "dot or dash"),
        ("1.2.3", {}, "1.2.3", "dot or dash"),
        ("7½", {"digits_only": True}, "75", "half"),
    ],
)
def test_what_leaves_a_doubt(written, rules, text, cause):
    (word,) = words_of(written, **rules)
    assert word.text == text
    assert cause in word.doubt


@pytest.mark.parametrize(
    ("head", "frame", "rules", "confidence"),
    [
        (CHARACTER_HEAD, 9, {}, 0.7),
        (MARK_HEAD, 9, {}, 0.7),
        (MARK_HEAD, 9, {"digits_only": True}, 1),
        (MARK_HEAD, 16, {}, 1),
    ],
)
def test_what_was_nearly_seen_lowers_the_confidence_if_it_would_change_the_number(head, frame, rules, confidence):
    def nearly(logits):
        logits[frame, head.start] = 20 + np.log(0.3 / 0.7)

    (word,) = words_of("12", nearly, **rules)
    assert (word.text, word.confidence) == ("12", pytest.approx(confidence, abs=0.01))
