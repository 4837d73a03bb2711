"""Replaces small files whole, while other programs may be reading them."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

Outcome = TypeVar("Outcome")


def write_whole(path: Path, content: bytes, like: Path | None = None) -> None:
    """Leaves the old content or the new, never a part. ``like`` lends its permissions."""
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(OSError):  # The file may be new, and some shares have no permissions to set.
            shutil.copymode(like or path, draft)
        patiently(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def patiently(access: Callable[[], Outcome]) -> Outcome:
    """Tries for 2 s, since Windows denies replacing a file while it is read, and the reverse."""
    for _ in range(100):
        with suppress(PermissionError):
            return access()
        time.sleep(0.02)
    return access()
