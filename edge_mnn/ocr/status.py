"""From a transcript and a field's rules to a status. The rules can only demote: they never change what was read."""

from edge_mnn.forms.form import Field
from edge_mnn.forms.rules import broken_rule
from edge_mnn.ocr.transcript import MIN_CONFIDENCE, Transcript
from edge_mnn.records import Status


def judge(transcript: Transcript, field: Field) -> tuple[Status, str | None]:
    """The status of a transcript, and the reason if it is `unsure`."""
    if not transcript.text:
        return Status.EMPTY, None
    reason = broken_rule(transcript.text, field) or transcript.doubt
    bar = MIN_CONFIDENCE if field.min_confidence is None else field.min_confidence
    if reason is None and not transcript.confidence >= bar:
        reason = f"confidence is below {bar:g}"
    return Status.UNSURE if reason else Status.OK, reason
