"""What a batch is chosen for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Goal:
    """A value of ``planner propose --goal``."""

    name: str
    description: str
    acquisition: Callable[[Any], Any]
    """Makes a BoTorch acquisition function from a ``planner.acquisition.context.Context``.

    It maps melts (batch, specimens, columns) to their acquisition values, in any unit, and may
    be any of BoTorch's own. Import BoTorch inside, so that listing the plugins stays quick.
    """
    takes_objectives: bool = False
    """Whether it needs ``--maximize``, ``--minimize`` or ``--match``. Other goals refuse them."""
    over_scatter: bool = False
    """Whether a melt's value is averaged over the analyses that its aim may give."""
    verdict: Literal["possible", "likely"] = "possible"
    """The lowest verdict that a proposed specimen may have, wherever the space allows."""
