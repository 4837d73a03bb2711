"""Which of the entries that stand in a slot are in force.

Those from the best origin are: a typed value overrules an instrument's readings, and these
overrule a proposal. Each lab's values are ranked by themselves. A melt's own quantity may be typed
on several rows: each is an entry, and equal ones count once. It does not overrule several runs
that contradict it; then all count, and the models weigh them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low

from lab_data.store.rows import Entry, digits

_RANK = {"proposed": 0, "read": 1, "typed": 2}
_AGREEMENT = 0.15
"""As a share of the value: about 50 K of an Ms, or over twice its scatter."""


def in_force(standing: Sequence[Entry]) -> Iterator[bool]:
    """For each entry of one slot, whether it counts."""
    best: dict[str, int] = defaultdict(int)
    for entry in standing:
        best[entry.lab] = max(best[entry.lab], _RANK[entry.origin])
    if standing and standing[0].specimen is None and standing[0].kind == "result":
        best |= {lab: _RANK["read"] for lab in best if _is_disputed(standing, lab)}
    typed: dict[tuple[str, str], Entry] = {}
    for entry in standing:
        if entry.origin == "typed" and len(standing) > 1:
            yield typed.setdefault((entry.lab, digits(entry)), entry) is entry
        else:
            yield _RANK[entry.origin] >= best[entry.lab]


def _is_disputed(standing: Sequence[Entry], lab: str) -> bool:
    """Whether several runs agree with each other, and all that was typed is far from them."""
    read, typed = (
        [e.number for e in standing if (e.lab, e.origin, e.relation) == (lab, origin, "=")]
        for origin in ("read", "typed")
    )
    if len(read) < 2 or not typed:
        return False
    middle = median_low(read)

    def agree(numbers: list[float]) -> int:
        return sum(abs(number - middle) <= _AGREEMENT * abs(middle) for number in numbers)

    return agree(read) > 1 and not agree(typed)
