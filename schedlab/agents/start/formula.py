"""A scoring rule as one expression over `candidate.NAME` and `context.NAME`, which a checkpoint can hold."""

import ast
from collections.abc import Collection, Iterator
from typing import Annotated

import msgspec

MOST_CHARACTERS, MOST_DEPTH = 20_000, 100
# Each with its number of arguments.
FUNCTIONS = dict.fromkeys(("abs", "int", "ceil", "floor", "sqrt", "exp", "log", "log2", "log10"), 1)
FUNCTIONS |= {"min": 2, "max": 2, "pow": 2}
SYNTAX = (ast.IfExp, ast.BinOp, ast.UnaryOp, ast.Load, ast.USub, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)
SYNTAX_OF_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
MARGIN, LEAST_MARGIN, MOST_MARGIN = 0.2, 0.001, 100
# The lag of a candidate that the rule declines.
DECLINED = 4096.0

Formula = Annotated[str, msgspec.Meta(max_length=MOST_CHARACTERS)]


class StartRule(msgspec.Struct, frozen=True):
    """How an agent's start makes one kind of decision."""

    score: Formula | None = None
    """Lowest first, and infinity declines. Without one, it takes the first candidate."""
    is_contest: bool = False
    """If so, the highest score that isn't infinite goes first."""
    unit: Annotated[float, msgspec.Meta(ge=1e-300, le=1e300)] = 1.0
    """Gaps are relative to the smaller score's size plus this."""
    is_idle: Formula | None = None
    """Where it holds, Stop isn't taken unless the rule declines every candidate."""
    margin: Annotated[float, msgspec.Meta(ge=LEAST_MARGIN, le=MOST_MARGIN)] = MARGIN
    """A lag, beside the gap, for not being the rule's choice. It keeps ties and near ties in their order."""

    def reads(self, part: str) -> list[str]:
        """The features of the `candidate` or of the `context` that it needs."""
        trees = [parsed(text) for text in (self.score, self.is_idle) if text]
        return list(dict.fromkeys(name for tree in trees for of, name in _features(tree) if of == part))

    def check(self, candidate: Collection[str], context: Collection[str]) -> None:
        for part, known in (("candidate", candidate), ("context", context)):
            for name in set(self.reads(part)).difference(known):
                raise ValueError(f"its start reads {part}.{name}, which is no feature")
        if self.is_idle and any(part == "candidate" for part, _ in _features(parsed(self.is_idle))):
            raise ValueError("its start's is_idle reads a candidate")


def parsed(text: str) -> ast.expr:
    """Anything but arithmetic on features is a `ValueError`, so that a checkpoint can't make code run."""
    try:
        tree = ast.parse(text, mode="eval").body
        _require_arithmetic(tree)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("its start's formula can't be read") from None
    return tree


def _require_arithmetic(node: ast.AST, depth: int = 0) -> None:
    if depth > MOST_DEPTH:
        raise ValueError(f"its start's formula is nested over {MOST_DEPTH} deep")
    children: list[ast.AST]
    match node:
        case ast.Attribute(ast.Name("candidate" | "context")) | ast.Constant(float()):
            children = []
        case ast.Constant(int(value)) if abs(value) < 2**53:
            children = []
        case ast.Call(ast.Name(name), arguments, []) if FUNCTIONS.get(name) == len(arguments):
            children = [*arguments]
        case ast.Compare(left, [operator], [right]) if isinstance(operator, SYNTAX_OF_COMPARISONS):
            children = [left, right]
        case _ if isinstance(node, SYNTAX):
            children = list(ast.iter_child_nodes(node))
        case _:
            raise ValueError(f"its start's formula holds more than arithmetic: {type(node).__name__}")
    for child in children:
        _require_arithmetic(child, depth + 1)


def _features(tree: ast.expr) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield ast.unparse(node.value), node.attr
