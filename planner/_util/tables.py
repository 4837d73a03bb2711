"""Results as tables: lists of dicts, with plain Python values in them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from html import escape
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner._util.formatting import cell

Record = dict[str, Any]
"""One row of a result, by column."""
Item = TypeVar("Item")


class Table(list[Item]):
    """A plain list to a program, and a table in Jupyter."""

    labels: pd.Index | None = None
    """The index of the DataFrame whose rows it answers."""

    def to_pandas(self) -> pd.DataFrame:
        """A dict within a row, such as a melt's composition, becomes columns."""
        rows: list[Any] = self
        frame = pd.json_normalize([row if isinstance(row, dict) else asdict(row) for row in rows])
        return frame if self.labels is None else frame.set_axis(self.labels)

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(index=False, max_rows=60, na_rep="", notebook=True)


class Summary(dict[str, Any]):
    """A plain dict to a program. Its lists of dicts are ``Table``s, and Jupyter shows them."""

    def __init__(self, parts: Mapping[str, Any]) -> None:
        for name, part in parts.items():
            is_table = isinstance(part, list) and all(isinstance(row, dict) for row in part)
            self[name] = Table(part) if is_table else part

    def _repr_html_(self) -> str:
        return _html(self)


class Result:
    """A base for dataclasses whose lists of dicts are to be ``Table``s, and shown in Jupyter."""

    def __post_init__(self) -> None:
        vars(self).update(Summary(vars(self)))

    def _repr_html_(self) -> str:
        return _html(vars(self))


def significant(values: NDArray[Any], digits: int = 5) -> NDArray[Any]:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def records(columns: Mapping[str, NDArray[Any] | Sequence[object]]) -> Table[Record]:
    """Columns as rows of plain Python values, with None for NaN."""
    lists = (each if isinstance(each, Sequence) else each.tolist() for each in columns.values())
    return Table(
        {name: None if value != value else value for name, value in zip(columns, row, strict=True)}
        for row in zip(*lists, strict=True)
    )


def _html(part: Any) -> str:
    if isinstance(part, Table):
        return part._repr_html_()
    if isinstance(part, Mapping):
        if part and all(isinstance(row, dict) for row in part.values()):
            return _html(Table({"": name, **row} for name, row in part.items()))
        shown = ((escape(str(name)), _html(value)) for name, value in part.items() if value != [])
        return f"<table>{''.join(f'<tr><th>{n}</th><td>{v}</td></tr>' for n, v in shown)}</table>"
    if isinstance(part, list | tuple):
        return "<br>".join(map(_html, part))
    return escape(cell(part))
