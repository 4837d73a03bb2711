"""Published models to compare with, chiefly Schuscha et al., J. Mater. Inf. 5 (2025) 28."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from planner import Array, Rows
from planner.models.learned.catalogue import REGRESSORS

ELEMENTS = ["C", "Si", "Mn", "Cr", "Mo", "Al", "V", "Ni"]


def gaussian_process(quantity: str, train: Rows, test: Rows) -> Array:
    """An RBF kernel and a linear mean, as ``planner validate`` has it."""
    inputs = [n for n in [*ELEMENTS, "Co", "W", "T_iso"] if n in train and train[n].any()]
    model = REGRESSORS["gp-linear"].make(inputs, [0] * len(inputs))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(train.matrix(inputs), train[quantity])
    return model.predict(test.matrix(inputs))


def bainite_time(train: Rows, test: Rows) -> Array:
    """log t90 linear in the composition, T, T², log T and log² T."""

    def features(rows: Rows) -> Array:
        hold = (rows["T_iso"] + 273.15) / 600
        powers = [hold, hold**2, np.log(hold), np.log(hold) ** 2]
        return np.column_stack([rows.matrix(ELEMENTS), *powers])

    train = train.take(train["percent"] == 90)
    model = LinearRegression().fit(features(train), np.log10(train["t90"]))
    return 10 ** model.predict(features(test))
