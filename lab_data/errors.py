"""The one error that users are meant to see, and lists for messages."""

from collections.abc import Iterable


class Refusal(Exception):
    """A request that cannot be met. The message names the cause and the cure; nothing changed."""


def listed(items: Iterable[object], most: int = 10, separator: str = ", ") -> str:
    """The first few different items, and how many more there are."""
    texts = list(dict.fromkeys(map(str, items)))
    return separator.join(texts[:most]) + (f" and {len(texts) - most} more" if texts[most:] else "")
