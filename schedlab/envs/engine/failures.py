"""What goes wrong in compiled code, in a line or two."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numba
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from schedlab.errors import SchedlabError

_NUMBA = Path(numba.__file__).resolve().parent
OURS = {Path(__file__).resolve().parents[2], _NUMBA, _NUMBA.with_name("numba_cuda")}
# Numba's two ways of naming a file and a line.
PLACE = re.compile(r'File "(.+)", line (\d+)| at ((?:(?! at ).)+) \((\d+)\)$', re.MULTILINE)
ALLOCATES = ("NRT required", "Only accept returning of array")


@contextmanager
def short_compile_errors() -> Iterator[None]:
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError) as error:
        raise _compile_failure(error) from error
    except IndexError as error:
        if str(error) != "index is out of bounds":  # Numba's words, which only checked rules raise.
            raise
        raise SchedlabError(
            "a rule of your world used an index past the end of an array. "
            "`schedlab check WORLD` looks for the line."
        ) from error


def gist(error: Exception) -> str:
    """The first sentence of what a library says."""
    return " ".join(str(error).split()).partition(". ")[0].rstrip(".")[:200] or type(error).__name__


def _compile_failure(error: Exception) -> SchedlabError:
    """Numba's report runs to pages. Its innermost place and reason are what a rule's author needs."""
    innermost = re.sub(r"\x1b\[\d+m", "", str(error)).rpartition("Failed in nopython mode pipeline")[2]
    lines = [line.strip() for line in innermost.splitlines()[1:] if line.strip()] or [innermost]
    reason = next((line for line in lines if line.startswith("TypeError")), lines[0])
    if reason.startswith(ALLOCATES):
        reason = (
            "it makes a list, an array or text, as NumPy's functions and f-strings do. "
            "Use a loop, or print(a, b)."
        )
    elif "format spec in f-string" in innermost:
        reason = "it makes text with an f-string. Use print(a, b)."
    elif "isnan(none)" in innermost:
        reason = "a heuristic returns nothing. End it with `return` and its score."
    elif called := re.match(r"Untyped global name '(\w+)'.+'function'", reason):
        reason = f"it calls plain Python. Put @schedlab.worlds.rule above {called[1]}."
    elif lacking := re.match(r"Unknown attribute '(\w+)' of type (\w+)\(float64 x", reason):
        reason = f"a {lacking[2]} has no feature `{lacking[1]}`. The world's page or file lists them."
    named = ((Path(each[1] or each[3]).resolve(), each[2] or each[4]) for each in PLACE.finditer(innermost))
    users = (f"{file}, line {line}" for file, line in named if file.is_file() and not OURS & {*file.parents})
    return SchedlabError(
        f"{next(users, 'a rule, a heuristic or a reward')} can't be compiled: {reason[:200]}\n"
        "Compiled code takes its declared arguments, works on numbers, "
        "and calls only `math`, Numba functions and those under `@rule`."
    )
