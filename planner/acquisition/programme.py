"""The programme of a proposed specimen: its planned inputs, and the time that it takes."""

from collections.abc import Collection

import numpy as np

from planner.calibration.calibrated import Models, Predictions
from planner.calibration.planned import advisers, with_input
from planner.models.lines import MELT
from planner.spec.rows import Array


class Programme:
    """Sets inputs such as the soak and the hold by advice, but for those named in ``stated``."""

    def __init__(self, models: Models, stated: Collection[str] = ()) -> None:
        self._models, self.stated = models, list(stated)
        planning, space = models.planning, models.study.space
        self.of_melt = [name for name in planning.of_melt(models) if name not in stated]
        """Planned inputs with one figure for a melt. Where one is searched, advice is its floor."""
        self.inputs = [
            name
            for name in planning.order(models)
            if name in self.of_melt or not (name in space.process or name in stated)
        ]
        """All the inputs that it plans."""
        self._run_with: dict[str, dict[float, float]] = {name: {} for name in self.of_melt}
        numbers = models.melt_numbers
        for specimen in models.specimens("done"):
            for name in self._run_with.keys() & specimen.process.keys():
                self._run_with[name][numbers[specimen.melt]] = float(specimen.process[name])

    def applied(self, predictions: Predictions) -> Predictions:
        """The same rows with their planned inputs. What does not depend on those is reused."""
        searched = self._models.study.space.process
        for name in self.inputs:
            rows = predictions.rows
            values = self._models.planning.advisers[name].values(predictions)
            if name in searched:
                step = searched[name].step
                values = np.maximum(rows[name], (np.ceil(values / step) * step).round(10))
            if run_with := self._run_with.get(name):
                values = np.maximum(values, [run_with.get(m, -np.inf) for m in rows[MELT].tolist()])
            predictions = with_input(predictions, name, values)
        return predictions

    def other_advice(self, predictions: Predictions) -> dict[str, Array]:
        """The advice that plans no input and is only shown, such as the largest section."""
        given, variables = advisers(self._models.study), self._models.study.space.variables
        return {name: given[name].values(predictions) for name in given if name not in variables}

    def seconds(self, predictions: Predictions) -> Array:
        """How long each row occupies the instrument, once the programme is applied."""
        formula = self._models.study.template.seconds
        assert formula
        advice = self.other_advice(predictions)
        numbers = {name: values for name, values in advice.items() if values.dtype.kind in "if"}
        return formula(predictions.rows.having(numbers))
