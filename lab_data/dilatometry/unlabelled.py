"""Settles the unit of a time or a temperature that a file does not state, or refuses."""

from dataclasses import replace

import numpy as np

from lab_data.dilatometry.cleaning import Trace, clean
from lab_data.dilatometry.curve import Curve
from lab_data.dilatometry.programme import find_programme
from lab_data.errors import Refusal
from lab_data.units import ZERO_CELSIUS


def settle_unit(curve: Curve, channel: str) -> Curve:
    """The curve with its ``"time"`` in s, or ``"temperature"`` in °C, from the unit that fits."""
    fitting = (_time_units if channel == "time" else _temperature_units)(clean(curve))
    if len(fitting) != 1:
        doubt = f"the run could be in {' or in '.join(fitting)}" if fitting else "no usual one fits"
        raise Refusal(
            f"{curve.name} gives no unit of {channel}, and {doubt}. Write the unit in the header, "
            "as in 'Time [s]', or give it with --columns, as in time:s,temperature:C,length:um."
        )
    ((unit, (factor, offset)),) = fitting.items()
    note = f"The file gives no unit of {channel}; only {unit} fits the run."
    values = getattr(curve, channel) * factor + offset
    return replace(curve, **{channel: values}, notes=(*curve.notes, note))


def _temperature_units(run: Trace) -> dict[str, tuple[float, float]]:
    """The units that fit, with factor and offset. A run from room temperature to cold is sure."""
    units = {"°C": (1.0, 0.0), "K": (1.0, -ZERO_CELSIUS), "°F": (5 / 9, -160 / 9)}
    as_is, kelvin, fahrenheit = (run.temperature * a + b for a, b in units.values())
    could_be_kelvin = kelvin.min() > 0 and 150 < kelvin.max() <= 1450
    is_kelvin = kelvin.max() <= 1450 and 5 < kelvin[0] < 45 and kelvin[-1] < 150
    fits = [as_is.max() <= 1450 and not is_kelvin, is_kelvin or could_be_kelvin]
    # Fahrenheit is rare, so it is thought of only where nothing else fits.
    fits.append(not any(fits) and fahrenheit.max() <= 1450 and 5 < fahrenheit[0] < 45)
    return {unit: units[unit] for unit, fit in zip(units, fits, strict=True) if fit}


def _time_units(run: Trace) -> dict[str, tuple[float, float]]:
    """The units, with factor and offset, in which a lab could have run these ramps and soak."""
    # On a clock that lasts a day, no soak or hold is too short to be found.
    stretch = 86_400 / np.ptp(run.clock)
    cycle = find_programme(replace(run, clock=run.clock * stretch))
    soak = cycle.soak.duration / stretch if cycle.soak and cycle.soak.rows.start else 0
    quenched = cycle.holds and cycle.cooling.stop - cycle.cooling.start > 3
    # Each duration with its usual range in seconds. Nobody cools to a hold at under 2 K/s.
    durations = [
        (soak, 10, 3 * 3600),
        (_time_per_kelvin(run, cycle.heating), 1 / 400, 200),
        (_time_per_kelvin(run, cycle.cooling), 1 / 400, 0.5 if quenched else 200),
    ]
    return {
        unit: (seconds, 0)
        for unit, seconds in {"s": 1, "min": 60, "h": 3600, "ms": 1e-3}.items()
        if all(low <= time * seconds <= high for time, low, high in durations if time)
    }


def _time_per_kelvin(run: Trace, rows: slice) -> float:
    """The mean over the middle half of a ramp, or 0 if the ramp is under 100 K."""
    travelled = np.maximum.accumulate(np.abs(run.temperature[rows] - run.temperature[rows][:1]))
    if travelled.max(initial=0) < 100:
        return 0.0
    first, last = np.interp(travelled[-1] * np.array([0.25, 0.75]), travelled, run.clock[rows])
    return float(2 * (last - first) / travelled[-1])
