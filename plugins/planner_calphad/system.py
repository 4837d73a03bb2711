"""A database's phases for one set of elements, and which of them would form from austenite."""

import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from planner import Array, File, Refusal, require
from planner_calphad.phases import Phase

AUSTENITE = "FCC_A1"
RIVALS = ("LIQUID", "BCC_A2", "CEMENTITE", "M6C", "M7C3", "M23C6", "LAVES", "K_CARB", "GRAPHITE")
"""How the names of the phases that compete with austenite begin, as in ``LAVES_PHASE``."""
KELVIN = 273.15
PRESSURE = 101_325.0

_INDISPENSABLE = ("LIQUID", "BCC_A2")
_LABELS = {name: name.lower() for name in ("LIQUID", "CEMENTITE", "GRAPHITE")}
_LABELS |= {"BCC_A2": "ferrite", AUSTENITE: "MC"}
"""A metallurgist's words for phases. MC carbide is a second set of austenite's own phase."""
_MC_FORMERS = ("V", "Mo", "Nb", "Ti", "Zr", "Ta", "Hf")


@dataclass(frozen=True)
class System:
    """Austenite and its rivals, compiled for one set of elements."""

    elements: Sequence[str]
    """Those that are added to iron, which comes after them in every array of moles."""
    masses: Array
    austenite: Phase
    rivals: Sequence[Phase]

    def moles(self, contents: Array) -> Array:
        """Mole fractions, iron last, from rows of wt.%."""
        moles = np.column_stack([contents, 100 - contents.sum(axis=1)]) / self.masses
        return moles / moles.sum(axis=1, keepdims=True)

    def second_phase(self, contents: Array, celsius: Array) -> Array:
        """For each row, a phase that would form from austenite, or "" if none would."""
        kelvin, moles = celsius + KELVIN, self.moles(contents)
        potentials = self.austenite.potentials(self.austenite.holding(moles), kelvin)
        found = np.full(len(kelvin), "", dtype=object)
        alone = np.arange(len(kelvin))
        for phase, favoured in self.searches():
            if not len(alone):
                break
            forms = phase.can_form(potentials[alone], kelvin[alone], moles[alone] + favoured)
            found[alone[forms]] = _LABELS.get(phase.name, phase.name)
            alone = alone[~forms]
        return found

    def searches(self) -> Iterator[tuple[Phase, Array]]:
        """Each rival, with the moles to add to the alloy's for a first guess at its own."""
        names = np.array([*self.elements, "Fe"])
        for phase in self.rivals:
            yield phase, np.zeros(len(names))
        for former in (name for name in _MC_FORMERS if name in self.elements):
            yield self.austenite, 20.0 * np.isin(names, [former, "C", "N"])


@lru_cache(maxsize=2)
def read_database(file: File) -> Any:
    """A pycalphad ``Database``. Parsing takes seconds, so each process does it once."""
    pycalphad = require("pycalphad", "calphad")
    # Letters beyond ASCII occur only in comments, so their encoding does not matter.
    text = io.TextIOWrapper(io.BytesIO(file.content), "utf-8-sig", errors="replace")
    try:
        with warnings.catch_warnings(action="ignore"):
            return pycalphad.Database.from_file(text, fmt="tdb")
    except Exception as error:
        # The parser's errors are of many kinds, and quote whole commands.
        cause = " ".join(str(error).split())[:200]
        raise Refusal(f"{file.name} is not a TDB file that pycalphad reads: {cause}") from error


@lru_cache(maxsize=4)
def build_system(file: File, elements: tuple[str, ...], rivals: tuple[str, ...] = ()) -> System:
    """Compiles austenite and its rivals: the usual ones, and those named."""
    database = read_database(file)
    from pycalphad import Model
    from pycalphad.core.utils import filter_phases, unpack_species

    symbols = [name.upper() for name in (*elements, "Fe")]
    for symbol in symbols:
        if symbol not in database.elements:
            raise Refusal(f"{file.name} has no {symbol.title()}. Use a database that does.")
    components = [*symbols, "VA"]
    species = unpack_species(database, components)
    possible = [n for n in sorted(database.phases) if filter_phases(database, species, [n])]
    usual = [name for start in RIVALS for name in possible if name.startswith(start)]
    wanted = dict.fromkeys([AUSTENITE, *usual, *map(str.upper, rivals)])
    for name in (*wanted, *_INDISPENSABLE):
        if name not in possible:
            raise Refusal(
                f"{file.name} has no phase {name} for these elements. It has {', '.join(possible)}."
            )

    austenite, *others = (_phase(Model(database, components, name), symbols) for name in wanted)
    for symbol, sites in zip(symbols, (austenite.atoms > 0).sum(axis=0), strict=True):
        if sites != 1:
            raise Refusal(
                f"{file.name} does not dissolve {symbol.title()} on one sublattice of {AUSTENITE}. "
                "Leave the element out, or use another database."
            )
    masses = np.array([database.refstates[symbol]["mass"] for symbol in symbols])
    return System(elements, masses, austenite, others)


def _phase(model: Any, symbols: Sequence[str]) -> Phase:
    if any(getattr(ratio, "free_symbols", ()) for ratio in model.site_ratios):
        raise Refusal(f"{model.phase_name} is an ionic liquid. Use a database with a metallic one.")
    sublattice = np.array([fraction.sublattice_index for fraction in model.site_fractions])
    sites = np.array(model.site_ratios, float)[sublattice]
    formulas = [fraction.species.constituents for fraction in model.site_fractions]
    atoms = np.array([[formula.get(symbol, 0) for symbol in symbols] for formula in formulas])
    return Phase(model.phase_name, atoms * sites[:, None], sublattice, sites, _compiled(model))


def _compiled(model: Any) -> Any:
    """The energy and its gradient in one call, which lets them share their common terms."""
    from pycalphad import variables
    from symengine import ComplexDouble, Lambdify

    inputs = [variables.T, *model.site_fractions]
    # As in pycalphad's own calculations, a symbol that the database never defines counts as 0.
    fixed = dict.fromkeys(model.G.free_symbols - set(inputs), 0) | {variables.P: PRESSURE}
    energy = model.G.xreplace(fixed)
    # A negative number to a whole power that is written as a float, as in (-0.9)**-1.0, comes
    # with an imaginary part of 1e-16, which cannot be compiled.
    energy = energy.xreplace({number: number.real for number in energy.atoms(ComplexDouble)})
    outputs = [energy, *(energy.diff(fraction) for fraction in model.site_fractions)]
    return Lambdify(inputs, outputs, cse=True, opt_level=0)
