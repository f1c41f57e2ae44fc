"""JSON into structs, with the faults put in the user's terms."""

import re
from typing import TypeVar

import msgspec

from schedlab.errors import SchedlabError

T = TypeVar("T")


class NotJson(SchedlabError):
    """As opposed to JSON of another shape."""


def is_object(head: str) -> bool:
    return re.match(r'\s*\{\s*"', head) is not None


def decode(text: str, kind: type[T], place: str, what: str) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError as error:
        raise misfit(error, place, what) from None
    except msgspec.DecodeError as error:
        raise _malformed(error, text, place) from None
    except RecursionError:
        raise SchedlabError(f"{place} is nested too deeply to be {what}.") from None


def misfit(error: msgspec.ValidationError, place: str, what: str) -> SchedlabError:
    problem, _, field = str(error).replace("`", "").partition(" - at ")
    field = field and f", field {field.replace('$.', '')}"
    return SchedlabError(f"{place}{field}: {problem[0].lower()}{problem[1:200]}. Mend it to fit {what}.")


def _malformed(error: msgspec.DecodeError, text: str, place: str) -> NotJson:
    found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error))
    if found is None:
        return NotJson(f"{place} is cut off: the JSON ends early. Copy or download it again.")
    if "\n" in text:
        place += ", line " + str(text.encode().count(b"\n", 0, int(found[2])) + 1)
    return NotJson(f"{place} is not valid JSON: {found[1]}. It allows no NaN, comment or last comma.")
