"""A lab's formula, parsed as arithmetic. Its text is never run as code."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from planner._util.limits import MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH
from planner.spec.rows import Array

Evaluator = Callable[[Mapping[str, Array]], Any]


def _comparison(relation: np.ufunc) -> Callable[..., Any]:
    """Gives 1 or 0. The difference is rounded, so that 0.1 + 0.2 is not above 0.3."""
    return lambda left, right: relation(np.round(left - right, 9), 0) * 1.0


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    # None of an element stays none, whatever it is divided by.
    ast.Div: lambda top, bottom: np.where(top == 0, 0.0, np.divide(top, bottom)),
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: _comparison(np.less),
    ast.LtE: _comparison(np.less_equal),
    ast.Gt: _comparison(np.greater),
    ast.GtE: _comparison(np.greater_equal),
    ast.Eq: _comparison(np.equal),
    ast.NotEq: _comparison(np.not_equal),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "exp": np.exp,
    "ln": lambda value: np.log(np.maximum(value, 0)),
    "log10": lambda value: np.log10(np.maximum(value, 0)),
    "sqrt": lambda value: np.sqrt(np.maximum(value, 0)),
    "count": lambda *values: sum(np.greater(value, 0) * 1.0 for value in values),
    "max": lambda *values: reduce(np.maximum, values),
    "min": lambda *values: reduce(np.minimum, values),
}
_TAKE_SEVERAL = ("count", "max", "min")
_TYPESET = str.maketrans({"^": "**", "×": "*", "·": "*", "−": "-", "–": "-"})


class Expression:
    """Numbers, names, operators and a few functions.

    Any other text raises ``ValueError`` with the cause and the cure. ``choices`` lists, for each
    variable that is a choice, the names with which it may be compared.
    """

    def __init__(self, text: str, choices: Mapping[str, Sequence[str]] | None = None) -> None:
        if len(text) > MAX_FORMULA_LENGTH:
            raise ValueError(f"it has more than {MAX_FORMULA_LENGTH} characters; split it")
        if "#" in text:
            raise ValueError("put the comment after the closing quotation mark")
        try:
            tree = ast.parse(" ".join(text.translate(_TYPESET).split()), mode="eval").body
        except (SyntaxError, ValueError):
            cure = "Check its brackets, and write * for each product"
            raise ValueError(f"{text!r} is not arithmetic. {cure}") from None
        self.names: list[str] = []
        self._choices = choices or {}
        self._evaluator = self._compile(tree, MAX_FORMULA_DEPTH)

    def evaluate(self, columns: Mapping[str, Array]) -> Array:
        """Division by zero gives an infinity, and what has no value gives NaN."""
        with np.errstate(all="ignore"):
            return np.asarray(self._evaluator(columns), dtype=float)

    def _compile(self, node: ast.expr, depth: int) -> Evaluator:
        """The function that evaluates a part of the tree, whose names are added to ``names``."""
        if depth == 0:
            raise ValueError(f"it is nested more than {MAX_FORMULA_DEPTH} deep; split it")
        choices = self._choices
        match node:
            case ast.Compare(
                ast.Name(name), [ast.Eq() | ast.NotEq() as relation], [ast.Constant(str(word))]
            ) if name in choices:
                known = [each.translate(_TYPESET).casefold() for each in choices[name]]
                if word.casefold() not in known:
                    listed = ", ".join(choices[name])
                    raise ValueError(f"{name} is one of {listed}, and never {word}")
                self.names.append(name)
                index = known.index(word.casefold())
                return lambda columns: _OPERATORS[type(relation)](columns[name], index)
            case ast.Name(name) if name in choices:
                example = f"({name} == '{choices[name][0]}')"
                raise ValueError(f"{name} is no number. Write {example} for 1 or 0")
            case ast.Name(name):
                self.names.append(name)
                return lambda columns: columns[name]
            case ast.Constant(int(x) | float(x)) if type(x) is not bool and x < 1e300:
                return lambda _: np.float64(x)
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                function, parts = _OPERATORS[type(op)], [operand]
            case ast.BinOp(a, sign, b) | ast.Compare(a, [sign], [b]) if type(sign) in _OPERATORS:
                function, parts = _OPERATORS[type(sign)], [a, b]
            case ast.Call(ast.Name(name), [first, *more], []) if name in (
                _TAKE_SEVERAL if more else _FUNCTIONS
            ):
                function, parts = _FUNCTIONS[name], [first, *more]
            case _:
                raise ValueError(
                    f"{ast.unparse(node)!r} cannot stand in a formula. Use numbers with a decimal "
                    f"point, names, + - * / ^, < <= > >= == !=, and {', '.join(_FUNCTIONS)}"
                )
        operands = [self._compile(part, depth - 1) for part in parts]
        return lambda columns: function(*(operand(columns) for operand in operands))
