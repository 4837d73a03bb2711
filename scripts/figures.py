"""The measured figures. Benchmarks save them; ``python -m scripts.figures`` writes their page."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "docs" / "figures"
PAGE = FOLDER.with_name("benchmarks.md")

TOPICS = {
    "campaigns": ("Measured campaigns, replayed", "benchmark_campaigns DATA --publish"),
    "learning": ("Learning a lab's own property, on measured tables", "benchmark_learning"),
    "loop": ("The loop, in simulated labs", "benchmark_loop --publish"),
    "planners": ("Time to propose, beside other planners", "benchmark_planners DATA"),
    "specification": ("Specifications, in simulated labs", "benchmark_specify"),
    "bainite": ("Austempering", "benchmark_models"),
    "cooling": ("Cooling and Ms", "benchmark_cooling"),
    "austenitization": ("The austenite window", "benchmark_calphad"),
    "dilatometry": ("Dilatometer files", "benchmark_dilatometry"),
    "templates": ("Cast iron and hot strength", "benchmark_templates"),
    "speed": ("Speed", "benchmark_commands"),
    "service": ("Speed through each interface", "benchmark_service"),
}
_OPENING = """# Benchmarks

Each section names the command that measures it, and each figure has its method beside it or
above its table. *In view* means that the data were seen while the model was chosen, which flatters
the figure. Times are of a 2-core Linux machine, and ± is a standard error.

`python -m scripts.figures` writes this page from what the benchmarks saved in `docs/figures/`."""


@dataclass(frozen=True)
class Figure:
    what: str
    ours: str
    rival: str = ""
    aim: str = ""
    method: str = ""
    in_view: bool = True
    met: bool | None = None
    """Whether ``ours`` reaches the ``aim``; None where there is no aim."""
    column: str = "Ours"
    """The heading over ``ours``. Figures of one ``what`` stand side by side under theirs."""


def save(topic: str, figures: Iterable[Figure]) -> None:
    text = json.dumps([asdict(figure) for figure in figures], indent=1, ensure_ascii=False)
    (FOLDER / f"{topic}.json").write_text(text + "\n", "utf-8")
    print(text)


def page() -> str:
    parts = [_OPENING]
    for topic, (title, command) in TOPICS.items():
        figures = [Figure(**row) for row in json.loads((FOLDER / f"{topic}.json").read_bytes())]
        parts += [f"## {title}", f"`python -m scripts.{command}`"]
        # A method that several figures share stands above their table, and any other in its row.
        shared = {m for m, count in Counter(f.method for f in figures).items() if count > 3 and m}
        for method, group in groupby(figures, lambda f, s=shared: f.method * (f.method in s)):
            parts += filter(None, [method, _table(list(group), with_methods=not method)])
    return "\n\n".join(parts) + "\n"


def _table(figures: list[Figure], with_methods: bool) -> str:
    """A Markdown table in which figures make one row if none of their cells differ.

    If a row has several rivals, each gets a column, headed by the name in its brackets.
    """
    rivals = Counter((each.what, each.method, each.column) for each in figures if each.rival)
    rows: list[dict[str, str]] = []
    for each in figures:
        rival = {"Rival": each.rival}
        if max(rivals.values(), default=0) > 1 and each.rival:
            number, _, name = each.rival.removesuffix(")").partition(" (")
            rival = {name: number}
        result = {True: "met", False: "**missed**", None: ""}[each.met]
        cells = {"What": each.what, each.column: each.ours, **rival, "Aim": each.aim}
        cells |= {"Result": result, "In view": "yes" if each.in_view else "no"}
        cells["Method"] = each.method * with_methods
        cells = {heading: cell for heading, cell in cells.items() if cell}
        if fitting := next((row for row in rows if row | cells == cells | row), None):
            fitting |= cells
        else:
            rows.append(cells)
    last = ["", "Rival", "Aim", "Result", "In view", "Method"]
    used = dict.fromkeys(heading for row in rows for heading in row)
    headings = sorted(used, key=lambda heading: last.index(heading) if heading in last else 0)
    lines = [headings, ["---"] * len(headings)]
    lines += [[row.get(heading, "") for heading in headings] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
