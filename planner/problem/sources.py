"""The data behind the priors: whom to credit, and how to get the same files."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import pooch
import requests

from lab_data.errors import Refusal
from planner._util.progress import track
from planner._util.tables import Record
from planner.problem.registry import Registry
from planner.spec.quantity import Source

GITHUB = "https://raw.githubusercontent.com"
_PATIENCE = 30
"""Seconds that a server may stay silent."""


def credits(registry: Registry, quantities: Sequence[str] = ()) -> list[Record]:
    """One record for each source of these quantities, or of all that are installed."""
    return [
        {
            "source": source.name,
            "quantities": ", ".join(names),
            "credit": source.credit,
            "licence": source.licence,
            "files": len(source.downloads),
            "repository": ", ".join(
                dict.fromkeys(f"{file.repository}@{file.commit}" for file in source.downloads)
            ),
        }
        for source, names in _sources(registry, quantities)
    ]


def download(
    registry: Registry, folder: Path, quantities: Sequence[str] = (), mirror: str = GITHUB
) -> tuple[int, int]:
    """Fetches what ``folder`` lacks from ``MIRROR/owner/repository/commit/path``.

    Returns how many files were fetched, and how many were there already.
    """
    if not mirror.startswith(("https://", "http://")):
        raise Refusal(f"The mirror {mirror} is not an address. Start it with https:// or http://.")
    sources = _sources(registry, quantities)
    files = list(dict.fromkeys(file for source, _ in sources for file in source.downloads))
    missing = [file for file in files if not (folder / file.file).exists()]
    for file in files:
        # Left to itself, pooch would overwrite a file that the user has edited.
        if file not in missing and pooch.file_hash(str(folder / file.file)) != file.sha256:
            raise Refusal(
                f"{folder / file.file} is not the pinned file. Move it away, or choose another "
                "folder. Nothing was downloaded."
            )
    pooch.get_logger().setLevel("WARNING")
    for file in track(missing, "Downloading"):
        address = f"{mirror.rstrip('/')}/{file.repository}/{file.commit}/{quote(file.path)}"
        _fetch(address, file.sha256, folder / file.file)
    return len(missing), len(files) - len(missing)


def _fetch(address: str, sha256: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        downloader = pooch.HTTPDownloader(timeout=_PATIENCE)
        pooch.retrieve(address, sha256, target.name, target.parent, downloader=downloader)
    except requests.RequestException as error:
        answer = error.response
        reason = type(error).__name__ if answer is None else f"status {answer.status_code}"
        raise Refusal(
            f"Cannot download {address} ({reason}). Check the connection or name another "
            "--mirror, and run this again: finished files are kept."
        ) from error
    except ValueError as error:
        cure = "Try again, or name another --mirror."
        raise Refusal(f"{address} lacks the pinned checksum, so it was not kept. {cure}") from error


def _sources(registry: Registry, quantities: Sequence[str]) -> list[tuple[Source, list[str]]]:
    """Each source once, with the quantities that rest on it."""
    found: dict[tuple[str, str], tuple[Source, list[str]]] = {}
    for name in quantities:
        registry.find("quantities", name, "The command")
    for entry in sorted(registry.entries, key=lambda entry: entry.plugin.name):
        if entry.kind == "quantities" and (entry.name in quantities or not quantities):
            for source in entry.thing.sources:
                found.setdefault((source.name, source.credit), (source, []))[1].append(entry.name)
    return [(source, list(dict.fromkeys(names))) for source, names in found.values()]
