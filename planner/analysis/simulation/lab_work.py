"""The former home of ``carry_out``."""

from planner.analysis.simulation.loop import carry_out as carry_out
