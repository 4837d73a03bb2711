"""What became of each specimen, judged from all that was measured on it and on its melt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner import Array, Results
from planner_steel import bainite_start, martensite_start
from planner_steel.austempering import kinetics
from planner_steel.austenitization import soak
from planner_steel.austenitization.priors import shipped_priors

DILATOMETER_QUENCH = 50.0
"""K/s. A result that states no quench rate may come from one as fast as this."""
USUAL_HOLD = 3600.0

_CLEAR_DROP = 50.0
"""K. An Ms_RA this far below Ms is no error of reading: the hold enriched the austenite."""
_MS_ERROR = 70.0
"""K. No predicted Ms is further off."""
_NO_DILATATION, _CLEAR_DILATATION = 0.03, 0.05
"""%. Drift and noise stay below the first."""
_NEAR_BS = 20.0
"""K below Bs from which bainite should be plain to see."""


@dataclass(frozen=True)
class Holds:
    """Facts about the specimens in some results. Each is an array with one entry for each row."""

    results: Results

    @cached_property
    def temperature(self) -> Array:
        """The hold temperature, or NaN where the row is not a hold."""
        return self.results.rows.filled({"T_iso": np.nan})["T_iso"]

    @cached_property
    def seconds(self) -> Array:
        """The length of the hold, or NaN where that is not on record."""
        rows = self.results.rows
        return np.where(rows.assumed("hold_s"), np.nan, rows.get("hold_s", np.nan))

    @cached_property
    def quench_rate(self) -> Array:
        """The rate as stated, or else the fastest that the specimen is likely to have had."""
        rate = self.results.rows.get("quench_rate", DILATOMETER_QUENCH)
        return np.maximum(rate, DILATOMETER_QUENCH * self.results.rows.assumed("quench_rate"))

    def seen(self, name: str) -> Array:
        return self.results.low[name] > 0.5

    def ruled_out(self, name: str) -> Array:
        return self.results.high[name] < 0.5

    def best_guess(self, name: str) -> Array:
        """The prediction, or the shipped formula where it is no need, within what was measured."""
        rows = self.results.rows
        guess = rows[name] if name in rows else self._by_formula(name)
        return np.clip(guess, self.results.low[name], self.results.high[name])

    def of_melt(self, values: Array) -> Array:
        """The highest of the values in each row's melt."""
        _, melt = np.unique(self.results.rows["melt"], return_inverse=True)
        highest = np.full(len(values), -np.inf)
        np.fmax.at(highest, melt, values)
        return highest[melt]

    @cached_property
    def cold_soak(self) -> Array:
        """The stated soak left ferrite or carbides."""
        return soak.too_cold(self.results.rows, self.best_guess("T_austenite"))

    @cached_property
    def spoiled(self) -> Array:
        """The austenite that was held is not the alloy's: the soak or the quench went wrong."""
        too_slow = self.results.low["critical_rate"] >= self.quench_rate
        pearlite = self.seen("pearlite_seen") | (too_slow & ~self.ruled_out("pearlite_seen"))
        return pearlite | self.cold_soak

    @cached_property
    def reacted(self) -> Array:
        """The hold gave a t90, or enriched the austenite."""
        low, high = self.results.low, self.results.high
        ms = np.maximum(low["Ms"], self.best_guess("Ms") - _MS_ERROR)
        enriched = high["Ms_RA"] < ms - _CLEAR_DROP
        return (np.isfinite(high["t90"]) | enriched) & ~self.spoiled

    @cached_property
    def bainite(self) -> Array:
        """The hold is known to have formed some bainite."""
        grew = self.results.low["dilatation"] > _CLEAR_DILATATION
        return self.reacted | (grew & ~self.spoiled)

    @cached_property
    def interrupted(self) -> Array:
        """The hold ended before the reaction did: as reported, or else as ``t90`` predicts."""
        low, high = self.results.low["t90"], self.results.high["t90"]
        # A curve can be all but done and still not show the plateau that a value of t90 takes.
        all_but_done = 1.3 * self.results.high["t90_estimate"] < self.seconds
        reported = np.isfinite(low) & np.isinf(high)
        return (reported | (self.seconds < self.best_guess("t90"))) & ~all_but_done

    @cached_property
    def cut_short_unrecorded(self) -> Array:
        """The hold was interrupted at an unknown time, so no formula can say what it left."""
        return self.interrupted & np.isnan(self.seconds)

    @cached_property
    def expected_bs(self) -> Array:
        """Bs as measured, or else by the shipped formula, which no hold has had a say in."""
        return np.clip(self._by_formula("Bs"), self.results.low["Bs"], self.results.high["Bs"])

    @cached_property
    def bs_ceiling(self) -> Array:
        """What a hold without bainite says of Bs; infinite where it may just have been too short.

        No dilatation is good proof. A bare ``t90`` bound counts only near the expected Bs, and
        only if the formula has the reaction over in a fifth of the time.
        """
        low, high, hold = self.results.low, self.results.high, self.temperature
        waited = np.fmax(self.seconds, low["t90"])
        needed = self._time_below(hold + _NEAR_BS)
        depth = self.expected_bs - hold
        in_time = needed < np.where(waited > 0, waited, USUAL_HOLD)
        still = (high["dilatation"] < _NO_DILATATION) & ((in_time & (depth < 120)) | (depth < 0))
        stalled = (5 * needed < low["t90"]) & (depth < 50)
        ceiling = np.select([still, stalled], [hold + 5, hold + _NEAR_BS], np.inf)
        hottest_bainite = self.of_melt(np.where(self.bainite, hold, -np.inf))
        return np.where((self.temperature > hottest_bainite) & ~self.spoiled, ceiling, np.inf)

    @cached_property
    def above_bs(self) -> Array:
        """The hold is known to lie above Bs, or is likely to and shows no sign of bainite."""
        hold = self.temperature
        likely = (hold > self.expected_bs) & (hold > self.of_melt(np.where(self.bainite, hold, 0)))
        return (hold > self.results.high["Bs"]) | np.isfinite(self.bs_ceiling) | likely

    @cached_property
    def below_ms(self) -> Array:
        """Martensite formed first, which speeds up the bainite and takes carbon."""
        return self.temperature < self.best_guess("Ms")

    @cached_property
    def ordinary(self) -> Array:
        """The whole austenite arrived at a hold between Ms and Bs."""
        return ~(self.spoiled | self.below_ms | self.above_bs)

    def _by_formula(self, name: str) -> Array:
        if name == "t90":
            return self._time_below(np.maximum(self.expected_bs, self.temperature + _NEAR_BS))
        if name == "T_austenite":
            return shipped_priors()[0].mean(self.results.rows)
        return {"Bs": bainite_start, "Ms": martensite_start}[name].prior().mean(self.results.rows)

    def _time_below(self, bs: Array) -> Array:
        rows = self.results.rows.having({"T_iso": self.temperature, "Bs": bs})
        return 10 ** kinetics.prior().mean(rows)
