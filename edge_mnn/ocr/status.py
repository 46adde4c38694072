"""From a transcript and a field's rules to a status. The rules can only demote: they never change what was read."""

from edge_mnn.ocr.transcript import MIN_CONFIDENCE, Transcript
from edge_mnn.records import Field, Status


def judge(transcript: Transcript, field: Field) -> tuple[Status, str | None]:
    """The status of a transcript, and the reason if it is `unsure`."""
    if not transcript.text:
        return Status.EMPTY, None
    reason = broken_rule(transcript.text, field) or transcript.doubt
    bar = MIN_CONFIDENCE if field.min_confidence is None else field.min_confidence
    if reason is None and not transcript.confidence >= bar:
        reason = f"confidence is below {bar:g}"
    return Status.UNSURE if reason else Status.OK, reason


def broken_rule(text: str, field: Field) -> str | None:
    """The first of the field's rules that the text does not obey, in words."""
    if field.length is not None:
        (fewest, most), digits = field.length, sum(map(str.isdigit, text))
        if not fewest <= digits <= most:
            return f"wrong length: {digits} digit{'s' * (digits != 1)}, expected {field.digits_wanted}"
    if field.allowed is not None and text not in field.allowed:
        return "not on the list of allowed values"
    if (field.length, field.min, field.max, field.decimals) == (None, None, None, None):
        return None
    if len(text.split()) > 1:
        return "several numbers where one is expected"
    return _broken_value_rule(text, field)


def _broken_value_rule(text: str, field: Field) -> str | None:
    try:
        value = float(text)
    except ValueError:
        return "not one number"
    if field.decimals is not None and len(text.partition(".")[2]) > field.decimals:
        return f"too many decimals: at most {field.decimals} expected"
    if field.min is not None and value < field.min:
        return f"below the minimum of {field.min:.15g}"
    if field.max is not None and value > field.max:
        return f"above the maximum of {field.max:.15g}"
    return None
