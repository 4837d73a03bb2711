"""A heading as people spell it, taken apart into a name and a unit."""

import re
import unicodedata
from functools import lru_cache

from lab_data.units import find_unit

LONGEST_HEADING = 80


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """A heading without its letter case, spaces, brackets and joining marks."""
    return re.sub(r"[^\w%°#±+<>]|_|^#(?=.)", "", unicodedata.normalize("NFKC", text).casefold())


def bare_unit(text: str) -> str:
    """``[min]`` or ``in min`` as ``min``."""
    return text.strip("[](){} ").removeprefix("in ")


@lru_cache(maxsize=4096)
def split_unit(text: str) -> tuple[str, str]:
    """A heading as a name and what may be its unit."""
    if len(text) > LONGEST_HEADING:
        return text, ""
    if bracketed := re.fullmatch(r"(.+?)[ _]*[\[(]([^\[(]*)[\])]", text):
        return bracketed[1], bracketed[2]
    if content := re.fullmatch(r"(.{0,6}%|ppm)[ _]?([A-Za-z]{1,2})", text):
        return content[2], content[1]
    for gap in re.finditer(r"[ _,/]+(?:in )?|(?=[%°])", text):
        name, unit = text[: gap.start()], text[gap.end() :].replace("_per_", "/")
        if name and ("/" in gap[0] or "%" in unit[:4] or find_unit(unit)):
            return name, unit
    return text, ""


def is_unit(text: str) -> bool:
    return find_unit(bare_unit(text)) is not None
