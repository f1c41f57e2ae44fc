"""The lags of a decision's candidates in torch, from features in natural units. It can be exported."""

import ast
import operator
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from schedlab.agents.start.formula import DECLINED, StartRule, parsed

OPERATORS: dict[object, Callable[..., Tensor]] = {
    ast.USub: operator.neg,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    "int": lambda value: torch.where(value < 0, value.ceil(), value.floor()),
    # As Python's, which pass over a second argument that is NaN.
    "min": lambda first, second: torch.where(second < first, second, first),
    "max": lambda first, second: torch.where(second > first, second, first),
}


class Lags:
    def __init__(self, start: StartRule, candidate: Iterable[str], context: Iterable[str]) -> None:
        """`candidate` and `context` name the columns that it will be given. The first is Stop's flag."""
        self._columns, self._unit = {"candidate": list(candidate), "context": list(context)}, start.unit
        self._score, self._is_idle = start.score and parsed(start.score), parsed(start.is_idle or "0")
        self._is_contest, self._margin = start.is_contest, start.margin

    def scores(self, candidates: Tensor, context: Tensor) -> Tensor:
        """The rule's, in float64, as [N]. What it won't take has infinity."""
        zeros = torch.zeros_like(candidates[:, 0])
        scores = (zeros + 1).cumsum(0).clamp(max=2) - 1
        if self._score:
            scores = zeros + self._value(self._score, {"candidate": candidates.T, "context": context})
        is_open = (candidates[:, 0] == 0) & (scores < torch.inf)
        return torch.where(is_open, -scores if self._is_contest else scores, torch.inf)

    def __call__(self, candidates: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """Each candidate's lag, not yet squashed, and whether it is a Stop that mustn't be taken."""
        scores, is_stop = self.scores(candidates, context), candidates[:, 0] != 0
        lowest, places = scores.amin(0), torch.ones_like(scores).cumsum(0) - 1
        gaps = (scores - lowest) / (torch.minimum(scores.abs(), lowest.abs()) + self._unit)
        has_any = lowest < torch.inf
        is_best = (places == scores.argmin(0)) & (has_any | (candidates[:, 0].sum() == 0))
        lags = torch.where(is_best | is_stop, 0, torch.where(gaps < DECLINED, self._margin + gaps, DECLINED))
        return lags, is_stop & has_any & (self._value(self._is_idle, {"context": context}) != 0)

    def _value(self, node: ast.expr, features: dict[str, Tensor]) -> Tensor:
        key: object
        match node:
            case ast.Constant(value):
                return torch.tensor(value, dtype=torch.float64)
            case ast.Attribute(ast.Name(part), name):
                return features[part][self._columns[part].index(name)]
            case ast.IfExp(test, body, orelse):
                holds, then, otherwise = (self._value(each, features) for each in (test, body, orelse))
                return torch.where(holds != 0, then, otherwise)
            case ast.Call(ast.Name(name), operands):
                key = name
            case ast.UnaryOp(op, operand):
                key, operands = type(op), [operand]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                key, operands = type(op), [left, right]
        function = OPERATORS.get(key) or getattr(torch, str(key))
        return function(*(self._value(each, features) for each in operands)).double()
