"""From a transcript and a field's rules to a status. The rules can only demote: they never change what was read."""

from dataclasses import replace

from edge_mnn.forms.form import Field
from edge_mnn.forms.rules import broken_rule
from edge_mnn.ocr.transcript import MIN_CONFIDENCE, Transcript
from edge_mnn.records import Character, Status


def judge(transcript: Transcript, field: Field) -> tuple[Status, str | None]:
    """The status of a transcript, and the reason if it is `unsure`."""
    if not transcript.text:
        return Status.UNSURE if transcript.doubt else Status.EMPTY, transcript.doubt
    reason = broken_rule(transcript.text, field) or transcript.doubt
    bar = MIN_CONFIDENCE if field.min_confidence is None else field.min_confidence
    if reason is None and not transcript.confidence >= bar:
        reason = f"confidence is below {bar:g}"
    return Status.UNSURE if reason else Status.OK, reason


def with_point(transcript: Transcript, point: int | None) -> Transcript:
    """The last `point` digits as decimals, whether or not a point was seen. One seen elsewhere casts doubt."""
    sign = "-" * transcript.text.startswith("-")
    whole, seen, decimals = transcript.text.removeprefix("-").partition(".")
    if point is None or not transcript.text:
        return transcript
    if not (whole + decimals).isdigit():
        return replace(transcript, doubt=transcript.doubt or "not one number")
    doubt = transcript.doubt
    if seen and len(decimals) != point:
        doubt = doubt or f"a point shows before the last {len(decimals)} digits, not the last {point}"
    digits = (whole + decimals).zfill(point + 1)
    characters = [character for character in transcript.characters if character.text != "."]
    if not point:
        return replace(transcript, text=sign + digits, doubt=doubt, characters=tuple(characters))
    if len(characters) >= point:
        left, top, right, bottom = characters[-point].box
        box = left, bottom - (bottom - top) / 10, left + (right - left) / 10, bottom
        characters.insert(-point, Character(".", 1.0, box))
    text = f"{sign}{digits[:-point]}.{digits[-point:]}"
    return replace(transcript, text=text, doubt=doubt, characters=tuple(characters))
