"""What a cast melt's own readings rule out, whatever the models make of them.

The models discount a lone surprise, but nobody would hold a melt below its measured Ms.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from lab_data.records import Value
from planner.calibration.calibrated import Models
from planner.models.lines import MELT, median
from planner.problem.conditions import Condition
from planner.spec.rows import Array, Rows


class Readings:
    def __init__(self, models: Models) -> None:
        self._conditions = [c for c in models.study.conditions if isinstance(c.limit, str)]
        found: dict[tuple[str, float], list[Value]] = defaultdict(list)
        numbers = models.melt_numbers
        for each in models.contents.measurements:
            if each.specimen is None and each.value.relation == "=":
                found[each.quantity, numbers[each.melt]].append(each.value)
        self._medians = {key: median(values).number for key, values in found.items()}

    def broken(self, rows: Rows) -> Iterator[tuple[Condition, Array, Array]]:
        """Each condition on a process variable, each row's reading, and the rows that fail."""
        melts, index = np.unique(rows[MELT], return_inverse=True)
        for condition in self._conditions:
            of_melts = [self._medians.get((condition.quantity, melt), np.nan) for melt in melts]
            read = np.array(of_melts)[index]
            yield condition, read, condition.outcome(read, read, condition.threshold(rows)) < 0
