"""Rules that are written out from a list. Numba can't loop over functions, or over a record's fields."""

from collections.abc import Iterable

from schedlab.envs.engine.jit import Data, Rule, rule


def defined(name: str, parameters: str, lines: Iterable[str], **known: Data) -> Rule:
    """The lines hold no text of a user's but checked names. `known` has the globals that they use."""
    namespace = {"__name__": __name__, **known}
    exec("\n    ".join([f"def {name}({parameters}):", *lines, "return"]), namespace)
    function: Rule = namespace[name]
    return function


def written_out(name: str, parameters: str, lines: Iterable[str], **known: Data) -> Rule:
    return rule(defined(name, parameters, lines, **known))
