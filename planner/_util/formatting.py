"""How values are written out, alike in every face."""

import json
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from pydantic_core import to_json


def cell(value: Any) -> str:
    """A value for a table: a number to four digits, a text on one line, and None as nothing."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
    # A name from a file must not be able to send commands to the terminal.
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def stretch(ends: Sequence[Any] | None) -> str:
    """A range from its two ends, or the names of a choice."""
    if not ends:
        return "none"
    between = ", " if all(isinstance(end, str) for end in ends) else " to "
    return between.join(dict.fromkeys(map(cell, ends)))


def percent(share: float | None) -> str:
    """To three digits. A share below 0.01 % is a rough estimate, and gets two."""
    if share is None:
        return ""
    rounded = Decimal(f"{100 * share:.{3 if share >= 1e-4 else 2}g}")
    return f"{rounded:f} %" if abs(share) > 1e-12 else "0 %"


def plain(data: Any) -> Any:
    """The data as lists and dicts, with None for NaN and infinity, which JSON does not have."""
    return json.loads(to_json(data, inf_nan_mode="null"))
