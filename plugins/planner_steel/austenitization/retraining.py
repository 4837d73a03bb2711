"""The command ``planner fit-window``, which fits the network to a table of computed windows.

Such a table is a ``Rows`` with the elements and the columns ``LOWER``, ``UPPER`` and ``PHASE``.
Both edges are NaN for an alloy that has no window.
"""

import json
import os
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import click
import numpy as np
from threadpoolctl import threadpool_limits

from planner import (
    ELEMENTS,
    Array,
    Column,
    Layout,
    Refusal,
    Rows,
    format_option,
    note,
    read_alloys,
    read_file,
    show_table,
    track,
)
from planner_steel.austenitization.network import CENTRE, UNIT, WindowNetwork, features, heads
from planner_steel.austenitization.priors import MATCALC_ASSESSED

LOWER, UPPER, PHASE = "T_low_C", "T_high_C", "low_limit"
_FEWEST_WINDOWS, _MOST_PHASES = 500, 30
_STEPS, _BATCH, _HIDDEN = 30_000, 512, (32, 32)
_FURNACE_LIMITS = (960, 1050, 1100, 1200, 1300)


@click.command("fit-window")
@click.argument("table", type=Path)
@click.option(
    "--output",
    type=Path,
    default="austenite_window.json",
    show_default=True,
    metavar="FILE",
    help="The file to make, within the campaign's folder.",
)
@click.option(
    "--assessed",
    type=(click.Choice(sorted(ELEMENTS)), click.FloatRange(0, min_open=True)),
    multiple=True,
    metavar="ELEMENT WT%",
    help="Up to which content the database is assessed. Default: as MatCalc's steel database.",
)
@click.option(
    "--steps",
    type=click.IntRange(100),
    default=_STEPS,
    show_default=True,
    help="How long to train.",
)
@format_option
@click.pass_obj
def fit_window(
    folder: Path, table: Path, output: Path, assessed: Any, steps: int, fmt: str
) -> None:
    """Retrain the austenite window on a table from `planner window`."""
    path = folder / output
    # A campaign may be using the old file, and the fit takes a minute: ask both questions first.
    if path.exists():
        raise Refusal(f"{path} exists. Delete it, or name another file with --output.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise Refusal(f"{path} cannot be written. Name a file in a writable folder with --output.")
    figures = fit(read_windows(table), MATCALC_ASSESSED | dict(assessed), steps)
    path.write_text(json.dumps(figures) + "\n", encoding="utf-8")
    scores = figures["held_out"]
    show_table([{"furnace_limit": int(t), "right": x} for t, x in scores["right"].items()], fmt)
    entry = f"{{ file = {json.dumps(output.as_posix(), ensure_ascii=False)} }}"
    note(
        f"On {scores['alloys']} held-out alloys, the edges are off by {scores['lower_error']} K "
        f"and {scores['upper_error']} K (root mean square).\n"
        f"To use {path}, add under [priors] in campaign.toml:\n"
        f"T_austenite = {entry}\naustenite_window = {entry}"
    )


def read_windows(path: Path) -> Rows:
    """A table that is fit to train on. Without the limiting phases, the kinks are less sharp."""
    columns = tuple(Column(name, "°C", (400, 1600)) for name in (LOWER, UPPER))
    rows = read_alloys(read_file(path), Layout(("C",), (), columns)).rows
    alloys, edges = Rows.from_records([row.composition for row in rows]), []
    for row in rows:
        for element in alloys.keys() - row.composition.keys():
            raise Refusal(f"{row.where} gives no {element}. Give each content in wt.%, also a 0.")
        edges.append({name: x.number for name, x in row.values.items() if x.relation == "="})
        if row.values and not edges[-1].get(LOWER, np.inf) <= edges[-1].get(UPPER, 0):
            raise Refusal(
                f"{row.where}: give {LOWER} below {UPPER}, both as numbers, "
                "or leave both empty for an alloy without a window."
            )
    alloys = Rows((name, column) for name, column in alloys.items() if column.any())
    if (count := sum(map(bool, edges))) < _FEWEST_WINDOWS or not alloys:
        raise Refusal(
            f"{path} has {count} alloys with {LOWER} and {UPPER}; the fit needs {_FEWEST_WINDOWS}. "
            "Make a table with `planner window --sample 20000 --format csv`."
        )
    phases = np.array([row.other.get(PHASE, "") for row in rows])
    if len(set(phases)) > _MOST_PHASES:
        cure = "Name one phase in each row, or delete the column."
        raise Refusal(f"{path} names over {_MOST_PHASES} phases in the column {PHASE}. {cure}")
    return alloys.having(Rows.from_records(edges) | {PHASE: phases})


def fit(table: Rows, assessed: Mapping[str, float], steps: int = _STEPS) -> dict[str, Any]:
    """What a surrogate's JSON file holds. A fifth of the alloys is kept back to score it."""
    order = np.random.default_rng(0).permutation(table.count)
    test, train = map(table.take, np.split(order, [round(table.count / 5)]))
    ranges = {name: [train[name].min(), train[name].max()] for name in table if name in ELEMENTS}
    contents, phases = train.matrix(ranges).T, np.unique(train[PHASE][~train.gaps(LOWER)])
    inputs = features(contents, contents.max(axis=1, keepdims=True))
    figures = {
        "ranges": ranges,
        "highest_sum": round(contents.sum(axis=0).max(), 2),
        "assessed": dict(assessed),
        "phases": phases.tolist(),
        "layers": _train(inputs, train, phases[:, None] == train[PHASE], steps),
    }
    return {"held_out": _scores(WindowNetwork(figures), test), **figures}


def _scores(network: WindowNetwork, table: Rows) -> dict[str, Any]:
    """The edges' root mean square errors in K, and the share of right verdicts by furnace limit."""
    lower, upper = network.edges(table.having({"undissolved": 0}))
    errors = np.sqrt(np.nanmean(np.square([lower - table[LOWER], upper - table[UPPER]]), axis=1))
    right = {t: ((lower < t) & (lower < upper)) == (table[LOWER] < t) for t in _FURNACE_LIMITS}
    return {
        "alloys": table.count,
        "lower_error": round(errors[0], 2),
        "upper_error": round(errors[1], 2),
        "right": {str(limit): round(each.mean(), 4) for limit, each in right.items()},
    }


def _train(inputs: Array, table: Rows, limiting: Array, steps: int) -> list[Any]:
    """Each layer's weights and biases. ``limiting`` marks the phase that sets each lower edge."""
    import torch
    from torch.nn.functional import softplus

    generator = torch.Generator().manual_seed(0)
    layers = [
        (torch.randn(after, before, generator=generator) / (3 * before) ** 0.5, torch.zeros(after))
        for before, after in pairwise([len(inputs), *_HIDDEN, len(limiting) + 1])
    ]
    parameters = [part.requires_grad_() for layer in layers for part in layer]
    optimizer = torch.optim.Adam(parameters, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=steps)
    edges = np.nan_to_num((table.matrix([LOWER, UPPER]).T - CENTRE) / UNIT).astype(np.float32)
    columns = [torch.tensor(column) for column in (inputs, edges, limiting, ~table.gaps(LOWER))]
    kelvin = 1 / UNIT
    with threadpool_limits(1):  # The matrices are so small that threads only wait for each other.
        for _ in track(range(steps), "Fitting the window"):
            batch = torch.randint(table.count, (_BATCH,), generator=generator)
            given, (low, high), limits, is_open = (column[..., batch] for column in columns)
            lower, upper = heads(layers, given, torch.tanh).split([len(limiting), 1])
            # The limiting phase's head must meet the edge; the others need only stay below it.
            miss = torch.vstack([(lower - low).where(limits, (lower - low).relu()), upper - high])
            edge_loss = (miss**2 + (2 * kelvin) ** 2).sqrt().sum(dim=0) * is_open
            # Where there is no window the edges must cross, though not run away from each other.
            width = upper[0] - lower.amax(dim=0)
            sign_loss = 2 * softplus(torch.where(is_open, -width, width), beta=1 / (3 * kelvin))
            runaway_loss = 0.002 * (-width - 200 * kelvin).relu()
            optimizer.zero_grad()
            (edge_loss + sign_loss + runaway_loss).mean().backward()
            optimizer.step()
            schedule.step()
    return [[part.detach().double().numpy().round(5).tolist() for part in each] for each in layers]
