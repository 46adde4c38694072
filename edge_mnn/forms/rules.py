"""Whether a text obeys a field's rules."""

import re
from collections.abc import Sequence
from decimal import Decimal

from edge_mnn.forms.form import Field

NUMBER = re.compile(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")


def broken_rule(text: str, field: Field) -> str | None:
    """The first of the field's rules that the text does not obey, in words."""
    if field.digits_only and ("-" in text or ("." in text and not field.point)):
        return "only digits are expected"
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


def broken_sum(text: str, parts: Sequence[tuple[Field, str | None]]) -> str | None:
    """Why a total is not the sum of its parts, each given with its text: "" if it is empty, None if it was not read."""
    total = Decimal(0)
    for part, written in parts:
        if not written and not part.optional:
            return f"the sum cannot be checked: {part.name} is {'missing' if written is None else 'empty'}"
        if not NUMBER.fullmatch(written or "0"):
            return f"the sum cannot be checked: {part.name} is not one number"
        total += Decimal(written or 0)
    return None if NUMBER.fullmatch(text) and Decimal(text) == total else f"not the sum of its parts, which is {total}"


def is_about_sum(reason: str | None) -> bool:
    """Whether a reason is one of `broken_sum`'s. A total gets such a reason only if it would otherwise be `ok`."""
    return (reason or "").startswith(("the sum cannot be checked", "not the sum"))
