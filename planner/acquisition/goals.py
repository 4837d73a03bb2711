"""The built-in goals, as a plugin like any other. Listing them loads no torch."""

from importlib import import_module
from typing import Any

from planner.problem.hookspecs import hookimpl
from planner.spec.goal import Goal


def _lazily(module: str, name: str) -> Any:
    """What makes a goal's acquisition function. Its module is imported on first use."""
    return lambda context: getattr(import_module(f"planner.acquisition.{module}"), name)(context)


@hookimpl
def planner_goals() -> list[Goal]:
    return [
        Goal("map", "Sharpen the boundary of the region that works", _lazily("mapping", "mapping")),
        Goal(
            "find",
            "Many different alloys that will work",
            _lazily("finding", "DiverseFeasibility"),
            over_scatter=True,
            verdict="likely",
        ),
        Goal(
            "optimize",
            "The best properties inside the region that works",
            _lazily("optimizing", "optimizing"),
            takes_objectives=True,
            over_scatter=True,
        ),
    ]
