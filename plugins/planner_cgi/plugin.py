"""The ``cgi`` template: compacted graphite iron that is ausferritic as cast."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from planner import (
    ANGULAR,
    Constraint,
    Inequality,
    Quantity,
    Range,
    Regressor,
    Setting,
    Source,
    Template,
    Variable,
    hookimpl,
)
from planner_cgi.matrix import PATHS, prior

PUBLISHED_MELTS = Source(
    "Ten compacted graphite iron melts at four wall thicknesses",
    "Gumienny, Kacprzyk, Mrzygłód and Regulski, Coatings 12 (2022) 1676, Table 3",
    "published figures, shipped with credit",
)

# Rough prices in euros per kg of the element. A lab puts in its own.
_PRICES = {"Fe": 0.5, "C": 1, "Si": 2, "Mn": 2, "Cr": 4, "Sn": 30, "Cu": 9, "Ni": 16, "Mo": 45}

_TRACES = "H N O Mg S Ca Zn As Se Zr Sn Sb Te La Ce Pb Bi Y Nd Pr Sr Ba"
# The wt.% above which a figure in an iron's analysis is probably in ppm.
_USUAL_MOST = (
    dict.fromkeys(_TRACES.split(), 1.0)
    | dict.fromkeys(("P", "Ti", "Nb", "Co", "W"), 4.0)
    | {"B": 0.1, "C": 7, "V": 10, "Cu": 10, "Al": 15, "Mo": 15, "Si": 20}
    | dict.fromkeys(("Mn", "Cr", "Ni"), 40.0)
)
# Judgements: the wt.% of a trace that does about as much to the matrix as 1 % of nickel.
_DOSES = {"B": 0.002, "N": 0.03, "S": 0.1, "P": 0.1, "V": 0.5}
_DOSES |= dict.fromkeys(("Nb", "Ti", "Zr", "Mg", "Ca", "Ce", "Sb"), 0.05)
_LEAST_CARBON = 2.0


def _not_a_cast_iron(composition: Mapping[str, float]) -> str | None:
    if 0 < (carbon := composition.get("C", 0)) < _LEAST_CARBON:
        return (
            f"with {carbon:g} % C this is a steel, and the template is for cast irons. "
            "Use `planner init --template austempering` or `--template continuous-cooling`."
        )
    return None


@hookimpl
def planner_variables() -> list[Variable]:
    aliases = ("wall thickness", "thickness")
    wall = Variable(
        "wall", "mm", "Wall thickness", (1, 300), log=True, aliases=aliases, templates=("cgi",)
    )
    return [wall]


@hookimpl
def planner_quantities() -> list[Quantity]:
    return [
        Quantity(
            name,
            "%",
            f"Share of {name} in the matrix",
            plausible=(0, 100),
            prior=prior(name),
            per="specimen",
            inputs=("wall",),
            scale=ANGULAR,
            part_of="matrix",
            templates=("cgi",),
            sources=[PUBLISHED_MELTS],
        )
        for name in PATHS
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "ausferritic",
            "The matrix is ausferritic as cast",
            [Inequality("ausferrite", ">", "least_ausferrite")],
            settings={"least_ausferrite": Setting(85, "% of the matrix")},
            templates=("cgi",),
        ),
        Constraint(
            "few_carbides",
            "The matrix has few carbides",
            [Inequality("carbides", "<", "most_carbides")],
            settings={"most_carbides": Setting(5, "% of the matrix")},
            templates=("cgi",),
        ),
    ]


@hookimpl
def planner_regressors() -> list[Regressor]:
    return [
        Regressor("metamodel", _metamodel, joint=True),
        Regressor("single-network", _single_network, joint=True),
    ]


@hookimpl
def planner_templates() -> list[Template]:
    return [
        Template(
            "cgi",
            "Compacted graphite iron with an ausferritic matrix as cast",
            elements={
                "C": Range(2.9, 3.8),
                "Si": Range(2.2, 2.7),
                "Mn": Range(0, 0.8),
                "Cr": Range(0, 0.5),
                "Sn": Range(0, 0.12, step=0.005),
                "Cu": Range(0, 2),
                "Ni": Range(0, 5),
                "Mo": Range(0, 2.5),
            },
            process={"wall": Range(3, 24, step=1)},
            quantities=tuple(PATHS),
            constraints=("ausferritic", "few_carbides"),
            reference=Path(__file__).with_name("data") / "cgi_melts.csv",
            prices=_PRICES,
            usual_most=_USUAL_MOST,
            always_present=("C", "Si", "Mn"),
            doses=_DOSES,
            specimen="the steps of small test castings",
            check_alloy=_not_a_cast_iron,
        )
    ]


# scikit-learn takes a second to import, so these wait until a model is asked for.
def _metamodel(inputs: Sequence[str], _: Sequence[int]) -> Any:
    from planner_cgi.metamodel import Metamodel

    return Metamodel(inputs)


def _single_network(*_: Sequence[Any]) -> Any:
    from planner_cgi.metamodel import Network

    return Network()
