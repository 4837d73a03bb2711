import pytest

from planner import Campaign

# Holds work from `floor` to `ceiling`, and take 100 s times 10 to the Mn.
TOY = """
def known(mean, error):
    return Prior(mean, residual=error, noise=error / 3, lengthscales={"C": 1, "Mn": 4})

@hookimpl
def planner_variables():
    return [
        Variable("T_bath", "°C", "Bath", (0, 700), apart=15),
        Variable("dwell", "s", "Time in the bath", (1, 1e6), default=3600),
        Variable("T_heat", "°C", "Soak", (700, 1400), default=900),
    ]

@hookimpl
def planner_quantities():
    floor = known(lambda r: 450 - 300 * r["C"], 12)
    ceiling = known(lambda r: 560 - 200 * r["C"] - 30 * r["Mn"], 12)
    inputs = ("T_bath", "dwell", "T_heat")
    took = known(lambda r: 2 + r["Mn"], 0.05)
    return [
        Quantity("floor", "°C", "Lowest bath", (0, 700), floor),
        Quantity("ceiling", "°C", "Highest bath", (0, 700), ceiling),
        Quantity("took", "s", "Time", (1, 1e7), took, "specimen", inputs, LOG),
    ]

@hookimpl
def planner_constraints():
    advice = {
        "dwell": lambda known, _: np.ceil(2 * known["took"].centre),
        "T_heat": lambda known, _: np.round(1300 - known["floor"].centre),
    }
    inside = [Inequality("floor", "<", "T_bath"), Inequality("ceiling", ">", "T_bath")]
    return [Constraint("window", "In the window", inside, advice=advice)]

@hookimpl
def planner_templates():
    return [
        Template(
            "toy",
            "Two elements and a bath",
            {"C": Range(0.2, 0.8), "Mn": Range(0, 2)},
            {"T_bath": Range(200, 550, 5)},
            ("floor", "ceiling", "took"),
            ("window",),
            seconds=lambda rows: 900 + rows["dwell"],
        )
    ]
"""


@pytest.fixture(autouse=True)
def small_pool(monkeypatch):
    """The search sets out from fewer points. That saves time, and can only make it harder."""
    monkeypatch.setattr("planner.workflow.proposing._POOL", 2048)


@pytest.fixture
def toy(install_plugin, tmp_path, few_points):
    assert not install_plugin(TOY).error
    return Campaign.create(tmp_path / "toy", "toy")
