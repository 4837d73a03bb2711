"""Whether a point or a comma is the decimal mark, where ``1.200`` itself does not tell."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from lab_data.errors import Refusal

NUMBER = r"[+-]?(?:\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?:[eE][+-]?\d+)?"
PLAIN = re.compile(r"\d+(\.(\d{1,2}|\d{4,}))?|0\.\d+")
"""Most cells are like this, and need no second look."""

Admits = Callable[[float], bool]
"""Whether a number, as typed, is plausible in its column."""

_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_THREE_DECIMALS = re.compile(r"[+-]?\d+[.,]\d{3}")
_OTHER_MARK = {".": ",", ",": "."}


@dataclass
class Marks:
    """The decimal marks that the numbers of one table prove."""

    implied: set[str]
    """The point, in a file whose cells are separated by commas."""
    used: set[str] = field(default_factory=set)
    typed: set[str] = field(default_factory=set)
    """Those outside the contents, which are often pasted from another program."""
    padded: set[str] = field(default_factory=set)
    """Those that are followed by three decimals outside the contents, as in 0.520 or 350.000."""

    def learn(self, text: str, admits: Admits, is_content: bool) -> None:
        if mark := _proven_mark(text, admits):
            self.used.add(mark)
            if not is_content:
                self.typed.add(mark)
                if mark in text and _THREE_DECIMALS.fullmatch(text):
                    self.padded.add(mark)


def read_number(text: str, admits: Admits, marks: Marks) -> float:
    """The number in a text. Raises ValueError if it has none, and `Refusal` if it is in doubt."""
    mark = _proven_mark(text, admits) or (
        _likely_mark(text, marks) if _EITHER_WAY.fullmatch(text) else "."
    )
    if _OTHER_MARK[mark] in text or " " in text or "'" in text:
        text = re.sub(rf"(?<=\d)[ '{re.escape(_OTHER_MARK[mark])}](?=\d{{3}}(?!\d))", "", text)
    if _OTHER_MARK[mark] in text:
        raise ValueError(text)
    return float(text.replace(mark, "."))


def _proven_mark(text: str, admits: Admits) -> str:
    """The decimal mark that a number proves: its last, unless that is repeated (1,000,000)."""
    place = max(text.rfind("."), text.rfind(","))
    if place < 0:
        return ""
    mark = text[place]
    if not _EITHER_WAY.fullmatch(text):
        return mark if text.count(mark) == 1 else _OTHER_MARK[mark]
    whole = int(text.replace(mark, ""))
    return mark if not admits(whole) else "" if admits(whole / 1000) else _OTHER_MARK[mark]


def _likely_mark(text: str, marks: Marks) -> str:
    """The decimal mark of a number such as 1.200, going by the table's other numbers."""
    own, used = text[-4], marks.typed or marks.used
    if used == {_OTHER_MARK[own]}:
        return _OTHER_MARK[own]
    # Nobody types 1.200 for 1.2, so only a program's fixed format makes that a decimal.
    sure = marks.padded if text.endswith("0") else marks.typed | marks.implied
    if used == {own} and own in sure:
        return own
    whole = text.replace(own, "")
    decimal = text.rstrip("0").rstrip(own) if text.endswith("0") else f"{text}0"
    raise Refusal(
        f"{text} may mean {whole} or {int(whole) / 1000:g}, and the rest of the file does not "
        f"tell. Write {whole}, or {decimal} for the decimal."
    )
