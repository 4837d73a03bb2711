"""The program ``planner``, also as ``python -m planner``."""

import gc
import io
import sys


def run() -> None:
    # Importing torch makes some 300,000 objects that live for good. Scanning them again and again
    # for cycles, and once more on the way out, would take a quarter of `propose`'s time.
    gc.set_threshold(1_000_000)
    # Windows gives a file or a pipe its ANSI code page, which lacks signs that we print.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        from planner.cli import main

        main(prog_name="planner")
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
