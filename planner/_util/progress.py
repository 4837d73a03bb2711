"""Progress of long work, on standard error and only when a person is watching."""

import sys
from collections.abc import Iterable
from typing import TypeVar

import rich.console
import rich.progress

Step = TypeVar("Step")


def track(steps: Iterable[Step], description: str, total: int | None = None) -> Iterable[Step]:
    if not (description and sys.stderr.isatty()):
        return steps
    console = rich.console.Console(stderr=True)
    return rich.progress.track(steps, description, total, console=console, transient=True)
