"""From a scoring function to its formula, by calling it on symbols once for each way through its branches."""

import ast
import builtins
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from types import CellType, FunctionType, SimpleNamespace

from schedlab.agents.start.formula import FUNCTIONS, MOST_CHARACTERS, parsed

MOST_BRANCHES = 12
OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


@dataclass
class _Way:
    """One way through the branches: the answers given so far, and the questions met."""

    answers: list[bool]
    questions: list[str] = field(default_factory=list)

    def answer(self, question: str) -> bool:
        if question not in self.questions:
            self.questions.append(question)
            if len(self.questions) > len(self.answers):
                raise _UnansweredError
        return self.answers[self.questions.index(question)]


class _UnansweredError(BaseException):
    """No `except Exception` of the function's own must catch it."""


class _Symbol:
    def __init__(self, text: str, way: _Way, condition: str | None = None) -> None:
        if len(text) > MOST_CHARACTERS:
            raise OverflowError
        self.text, self.way, self.condition = text, way, condition or text

    def __bool__(self) -> bool:
        return self.way.answer(self.condition)

    def __neg__(self) -> "_Symbol":
        return _Symbol(f"(-{self.text})", self.way)


def _text(value: object) -> str:
    if isinstance(value, _Symbol):
        return value.text
    if not isinstance(value, int | float) or math.isnan(value):
        raise TypeError
    return f"({ast.unparse(ast.Constant(int(value) if isinstance(value, int) else float(value)))})"


def _add_operators() -> None:
    def compare(sign: str, left: _Symbol, right: object) -> _Symbol:
        condition = f"({left.text} {sign} {_text(right)})"
        return _Symbol(f"(1.0 * {condition})", left.way, condition)

    def join(sign: str, left: object, right: object, way: _Way) -> _Symbol:
        return _Symbol(f"({_text(left)} {sign} {_text(right)})", way)

    for name, sign in COMPARISONS.items():
        setattr(_Symbol, f"__{name}__", lambda left, right, sign=sign: compare(sign, left, right))
    for name, sign in OPERATORS.items():
        setattr(_Symbol, f"__{name}__", lambda left, right, sign=sign: join(sign, left, right, left.way))
        setattr(_Symbol, f"__r{name}__", lambda right, left, sign=sign: join(sign, left, right, right.way))


_add_operators()


def _call(name: str, plain: Callable[..., object], *arguments: object) -> object:
    if name in ("min", "max") and len(arguments) > 2:
        return reduce(partial(_call, name, plain), arguments)
    if symbols := [each for each in arguments if isinstance(each, _Symbol)]:
        call = f"{name}({', '.join(map(_text, arguments))})"
        # Compiled integers wrap around, and have no negative powers.
        return _Symbol(f"(1.0 * {call})" if name in ("int", "ceil", "floor") else call, symbols[0].way)
    return plain(*arguments)


_PLAIN = {name: getattr(math, name, None) or getattr(builtins, name) for name in FUNCTIONS}
_SYMBOLIC = {plain: partial(_call, name, plain) for name, plain in _PLAIN.items()}
_SYMBOLIC[float] = partial(operator.mul, 1.0)


def _on_symbols(value: object) -> object:
    """The same, except that it and all that it calls take symbols where they take numbers."""
    value = getattr(value, "py_func", value)
    if value is math:
        return SimpleNamespace(**{name: _on_symbols(each) for name, each in vars(math).items()})
    if not isinstance(value, FunctionType):
        return next((symbolic for plain, symbolic in _SYMBOLIC.items() if plain is value), value)
    known = vars(builtins) | value.__globals__
    names = {name: _on_symbols(known[name]) for name in value.__code__.co_names if name in known}
    cells = tuple(CellType(_on_symbols(cell.cell_contents)) for cell in value.__closure__ or ())
    return FunctionType(value.__code__, names, value.__name__, value.__defaults__, cells)


def formula_of(function: Callable[..., object], *arguments: tuple[str, Sequence[str]] | object) -> str | None:
    """None if it is more than arithmetic. An argument `(part, names)` stands for those features."""

    def symbols(way: _Way, argument: object) -> object:
        if not isinstance(argument, tuple):
            return argument
        part, names = argument
        return SimpleNamespace(**{name: _Symbol(f"{part}.{name}", way) for name in names})

    def along(symbolic: Callable[..., object], answers: list[bool]) -> str:
        way = _Way(answers)
        try:
            return _text(symbolic(*(symbols(way, each) for each in arguments)))
        except _UnansweredError:
            if len(answers) == MOST_BRANCHES:
                raise OverflowError from None
        then, otherwise = (along(symbolic, [*answers, each]) for each in (True, False))
        return _Symbol(f"({then} if {way.questions[-1]} else {otherwise})", way).text

    try:
        symbolic = _on_symbols(function)
        assert callable(symbolic)
        return ast.unparse(parsed(along(symbolic, [])))
    except Exception:  # A user's function may fail on symbols in any way.
        return None
