"""The data behind the steel priors, and whom to credit."""

from planner import Download, Source
from planner_steel.fitted import load

_PINS = load("downloads")


def _downloads(folder: str) -> list[Download]:
    pins = _PINS[folder]
    return [
        Download(f"literature/{folder}/{name}", pins["repository"], pins["commit"], path, sha256)
        for name, path, sha256 in pins["files"]
    ]


BAINITE_STARTS = Source(
    "Bainite start temperatures",
    "Compiled by Schuscha et al., Acta Mater. (2025)",
    "none stated",
    _downloads("bs"),
)
MARTENSITE_STARTS = Source(
    "Martensite start temperatures",
    "Compiled by Wentzien et al., steel research int. 95 (2024)",
    "GPL-3.0",
    _downloads("ms"),
)
DIAGRAMS = Source(
    "Isothermal transformation diagrams",
    "Digitized from published atlases by A. Serafeim and co-workers",
    "none stated",
    _downloads("ttt"),
)
SILICON_DIAGRAMS = Source(
    "Isothermal transformation diagrams of silicon steels",
    "US Steel; scans uploaded by A. Serafeim and co-workers",
    "none stated",
    _downloads("ttt-high-si-scans"),
)
TENSILE_TESTS = Source(
    "Tensile tests of austempered steels",
    "Uploaded by N. Bedoya",
    "none stated",
    _downloads("cfb-tensile"),
)
REFERENCE_MELTS = Source(
    "Seven carbide-free bainitic melts",
    "Schuscha et al., J. Mater. Inf. 5 (2025) 28; t90 and Ms model-digitized from their Figure 5",
    "published figures, shipped with credit",
)
CARBIDE_LANDMARKS = Source(
    "The silicon that keeps carbides out of bainite",
    "A judgement through Schuscha et al., J. Mater. Inf. 5 (2025) 28, and Wu et al., "
    "Acta Metall. Sin., doi:10.11900/0412.1961.2017.00262",
    "published figures, shipped with credit",
)
COOLING_DIAGRAMS = Source(
    "Continuous cooling transformation diagrams",
    "Measured at IEHK, RWTH Aachen; uploaded by A. Serafeim and co-workers",
    "none stated",
    _downloads("cct-rwth"),
)
MATCALC = Source(
    "MatCalc steel database 2.059",
    "E. Povoden-Karadeniz, TU Wien; adapted for pycalphad by B. Bocklund",
    "ODbL-1.0",
    [
        Download(
            file="calphad/mc_fe_v2.059.pycalphad.tdb",
            repository="materialsgenomefoundation/2023-workshop-material",
            commit="ab0bfb235fe7315a2dd49cb0e903f873143aefca",
            path="pycalphad/databases/mc_fe_v2.059.pycalphad.tdb",
            sha256="987b72085e46844acc8b2b6068acee5ddce782dee6a8a3e31a8aa03cd434c248",
        )
    ],
)
ATLASES = Source(
    "Start and finish lines of isothermal transformation diagrams",
    "Digitized from published atlases by A. Serafeim and co-workers",
    "none stated",
)
