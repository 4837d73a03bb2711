"""Elements of which a prior says nothing, and contents that nobody analysed.

A *dose* is the addition, in wt.%, that may move a property by about as much as a prior is off
anyway. It is 1 wt.%, unless the template lists the element as one that acts in traces.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lab_data.elements import ELEMENTS
from planner.problem.study import Study
from planner.spec.prior import Prior
from planner.spec.rows import Array, Rows

_RESIDUAL = 0.15  # Doses: how much of an element the scrap may bring in unnoticed. A judgement.


@dataclass(frozen=True)
class Additions:
    """Gives a slope to each element that neither a prior's kernel nor its basis responds to."""

    known: Collection[str] = ()
    """The elements that the space or the results have, and the balance."""
    unmodelled: Sequence[str] = ()
    """Those of them that get a slope, which the results can teach."""
    doses: Mapping[str, float] = field(default_factory=dict)

    def features(self, rows: Rows) -> Array:
        """The unmodelled contents in doses, shape (rows, elements). Each further dose does less."""
        doses = [self.doses.get(element, 1.0) for element in self.unmodelled]
        return np.log1p(rows.matrix(self.unmodelled) / doses)

    def among(self, elements: Iterable[str], prior: Prior, rows: Rows) -> "Additions":
        """With slopes for those of the elements that the prior ignores, as tried on ``rows``."""
        ignored = [name for name in sorted(elements) if name not in prior.lengthscales]
        if ignored and prior.basis:
            usual = prior.basis(rows)
            dosed = {n: rows.having({n: rows[n] + self.doses.get(n, 1.0)}) for n in ignored}
            ignored = [name for name in ignored if (prior.basis(dosed[name]) == usual).all()]
        return replace(self, unmodelled=ignored)


def present(rows: Rows, besides: Collection[str] = ()) -> list[str]:
    """The elements that any of the rows holds."""
    return sorted(name for name in (rows.keys() & ELEMENTS) - set(besides) if rows[name].any())


def unanalysed(
    study: Study, analyses: Sequence[Mapping[str, float]]
) -> dict[str, tuple[float, float]]:
    """For each element, its mean and standard deviation in a melt whose analysis lacks it.

    An analysis reports what was added, so what it lacks is a residual. The exceptions are the
    elements that every alloy of the template holds, and those that the campaign has required from
    its first melt on. An element that is added to the space later thus changes no earlier melt.
    """
    template, spans = study.template, study.space.elements
    reported = sorted({name for analysis in analyses for name in analysis})
    guesses = dict.fromkeys(spans, (0.0, 0.0))
    guesses |= {name: (0.0, _RESIDUAL * template.doses.get(name, 1.0)) for name in reported}
    for name, span in spans.items():
        first = analyses[0].get(name, 0.0) if analyses else 0.0
        if name in template.always_present or (span.low > 0 and first > span.low / 2):
            known = [analysis[name] for analysis in analyses if name in analysis]
            centre = float(np.median(known or [span.low, span.high]))
            guesses[name] = centre, max((span.high - span.low) / 12**0.5, 0.2 * centre)
    return guesses
