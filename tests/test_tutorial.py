"""docs/tutorial.md, step by step as it is written."""

import json
import re
import shutil
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
STEP = re.compile(r"(?:<!-- edit: (\S+) -->\n)?```\w+\n(.*?)```", re.DOTALL)


def edit(path, diff):
    """An added line replaces a removed one, or else goes at the end of the section named."""
    text = path.read_text("utf-8")
    for mark, old, added in re.findall(r"^([ -])(.*)\n((?:\+.*\n)+)", diff, re.MULTILINE):
        new = added[1:-1].replace("\n+", "\n")
        if mark == " ":
            old = re.search(rf"\n{re.escape(old)}(\n.+)*", text)[0]
            new = f"{old}\n{new}"
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    path.write_text(text, "utf-8")


def test_a_lab_gets_from_its_old_results_to_a_specification(planner_cli, tmp_path, monkeypatch):
    monkeypatch.setattr("planner.workflow.workspace.SHARE_POINTS", 256)
    monkeypatch.chdir(tmp_path)
    text = PAGE.read_text("utf-8")
    shutil.copy(PAGE.parent / re.search(r"\((\S+/legacy.csv)\)", text)[1], tmp_path)
    for file, block in STEP.findall(text):
        if file:
            edit(Path(file), block)
            continue
        for line in block.splitlines():
            command, _, target = line.removeprefix("planner ").partition(" > ")
            command += " --points 256" * command.endswith(" space")
            Path(target or "output.txt").write_text(planner_cli(command).stdout, "utf-8")

    recipe = Path("output.txt").read_text("utf-8")
    assert recipe.startswith("A heat made anywhere within these ranges"), recipe
    assert re.search(r"\nT_iso +°C +(300|340) ", recipe)
    page = Path("specification.html").read_text("utf-8")
    assert all(f">{name}<" in page for name in ("Ni", "B", "KV", "hold_s", "largest_section_mm"))
    assert json.loads(planner_cli("-C bar status --format json").stdout)["melts"] > 120
