"""Formulas as a file of heuristics, which `compare` takes and a person can read and edit."""

import inspect
import keyword
from collections.abc import Iterator, Sequence

from schedlab.envs.kinds import Kind
from schedlab.eval.explain.choices import features_of
from schedlab.eval.explain.formula import PARTS, Formula, soft_log

HEAD = '''"""The nearest short formula, from `schedlab explain`. The lowest score is taken."""

import math

import schedlab
from schedlab.worlds import rule
'''
TAKEN_NAMES = ("math", "schedlab", "rule", "soft_log", "score")


def why_unwritable(kinds: Sequence[Kind]) -> str | None:
    for role in dict.fromkeys(kind.role for kind in kinds):
        if len(names := [kind.name for kind in kinds if kind.role == role and not kind.follow_up]) > 1:
            return (
                f"there is no formula, since a heuristic scores the decisions {' and '.join(names)} with one "
                "function, and they need one each."
            )
    return None


def heuristic_names(kinds: Sequence[Kind]) -> dict[str, str]:
    """By role."""
    firsts = {kind.role: kind.name for kind in kinds if not kind.follow_up}
    return {role: f"{name}_formula" if len(firsts) > 1 else "formula" for role, name in firsts.items()}


def source_of(formulas: Sequence[Formula]) -> str:
    """It holds no text but the names and meanings of the world's features."""
    names, blocks = (
        heuristic_names([formula.kind for formula in formulas]),
        [HEAD, inspect.getsource(soft_log)],
    )
    for formula in sorted(formulas, key=lambda each: each.kind.follow_up):
        kind, first = formula.kind, names[formula.kind.role]
        if not kind.follow_up:
            blocks.append(_function("@schedlab.heuristic", first, formula))
        elif formula.terms or kind.contest:
            blocks.append(_function(f'@{first}.follow_up("{kind.name}")', f"score_{kind.name}", formula))
    return "\n\n".join(blocks)


def parts_of(kind: Kind) -> tuple[str, str]:
    """What the file calls a candidate and its context."""
    names = kind.candidate.__name__.lower(), kind.context.__name__.lower()
    is_usable = all(
        name.isidentifier() and not keyword.iskeyword(name) and name not in TAKEN_NAMES for name in names
    )
    return names if is_usable and names[0] != names[1] else PARTS


def sum_of(formula: Formula) -> Iterator[str]:
    """A line a term. In a contest the highest score is taken, and so the signs are turned."""
    for term, weight in zip(formula.terms, formula.weights, strict=True):
        sign = "+" if (weight >= 0) != formula.kind.contest else "-"
        yield f"{sign} " + " * ".join(
            [f"{abs(weight):g}", *term.factors(formula.kind, parts_of(formula.kind))]
        )


def _function(decorator: str, name: str, formula: Formula) -> str:
    kind, parts = formula.kind, parts_of(formula.kind)
    lines = [decorator, f"def {name}({', '.join(parts)}):"]
    if kind.contest:
        lines.append('    """A contest: the highest score loses."""')
    if not formula.terms:
        return "\n".join([*lines, "    return 0.0  # The first candidate is taken.", ""])
    features, terms = features_of(kind), list(sum_of(formula))
    terms[0] = terms[0].removeprefix("+ ")
    lines.append("    score = (")
    for text, term in zip(terms, formula.terms, strict=True):
        meaning = "above 0, it is declined" if term.column is None else features[term.column][1].meaning
        lines.append(f"        {text}  # {''.join(each if each.isprintable() else ' ' for each in meaning)}")
    return "\n".join([*lines, "    )", f"    return {formula.outcome(parts)}", ""])
