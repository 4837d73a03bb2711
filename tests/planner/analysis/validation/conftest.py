import numpy as np
import pytest

from lab_data.tables import write_csv
from planner import Campaign

# A made-up kind of campaign whose shipped prior lacks the effect of Si.
TOY = """
@hookimpl
def planner_variables():
    return [Variable("soak", "s", "Soak", (1, 1000), log=True)]

@hookimpl
def planner_quantities():
    prior = Prior(lambda rows: 500 - 300 * rows["C"], residual=20, lab=5, noise=5)
    return [
        Quantity("Tq", "°C", "Toy", (0, 700), prior=prior, monotone={"C": -1}),
        Quantity("life", "s", "Toy", (0.01, 1e9), per="specimen", inputs=("soak",), scale=LOG),
        *(Quantity(name, "%", "Toy", (0, 100), part_of="mix") for name in ("alpha", "beta")),
    ]

@hookimpl
def planner_constraints():
    return [Constraint("cool", "Toy", [Inequality("Tq", "<", 400)])]

@hookimpl
def planner_templates():
    elements = {"C": Range(0, 1), "Si": Range(0, 3), "Mn": Range(0, 3)}
    quantities = ("Tq", "life", "alpha", "beta")
    return [Template("toy", "Toy", elements, {"soak": Range(1, 100, 1)}, quantities, ("cool",))]

class Memory:
    "Right on the rows that it was trained on, and their mean elsewhere."
    def fit(self, points, targets):
        self.known = dict(zip(map(tuple, points), targets))
        self.mean = targets.mean(axis=0)
        return self
    def predict(self, points):
        return np.array([self.known.get(tuple(point), self.mean) for point in points])

class Whole(Memory):
    def rules(self, parts):
        return f"{' + '.join(parts)} = {self.mean.sum():.0f}"

class Broken:
    def fit(self, points, targets):
        raise ValueError("out of order")

@hookimpl
def planner_regressors():
    return [
        Regressor("memory", lambda *_: Memory()),
        Regressor("whole", lambda *_: Whole(), joint=True),
        Regressor("broken", lambda *_: Broken()),
    ]
"""


@pytest.fixture(autouse=True)
def no_rare_shares(monkeypatch):
    """No test here reads a share of the space, and seeking a tiny one is half of an ingest."""
    monkeypatch.setattr("planner.region.shares._ENOUGH", 0)


@pytest.fixture
def toy(install_plugin, tmp_path, few_points):
    assert not install_plugin(TOY).error
    return Campaign.create(tmp_path / "toy", "toy")


@pytest.fixture
def simulate():
    """Simulated melts with Tq = 500 − 300 C + 30 Si, and a scatter of 5 K."""

    def rows(count, seed=0):
        random = np.random.default_rng(seed)
        contents = (random.random((count, 3)) * [1, 3, 3]).round(2).tolist()
        return [
            {"melt": f"M{number}", "C": c, "Si": si, "Mn": mn}
            | {"Tq": round(500 - 300 * c + 30 * si + random.normal(0, 5), 1)}
            for number, (c, si, mn) in enumerate(contents)
        ]

    return rows


@pytest.fixture
def save(toy):
    def to_file(rows, name="table.csv"):
        (toy.folder / name).write_text(write_csv(rows), "utf-8")
        return toy.folder / name

    return to_file
