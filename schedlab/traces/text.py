"""A trace file's text, unpacked if need be."""

from pathlib import Path

from xopen import xopen

from schedlab.errors import SchedlabError

MAX_BYTES = 2**30


def read_text(path: Path) -> str:
    """The text with `\\n` line ends. Bytes that aren't UTF-8 stay distinct, as `\\xe9`."""
    if not path.is_file():
        raise SchedlabError(f"can't read {path}: {'it is a folder' if path.is_dir() else 'no such file'}.")
    try:
        with (
            path.open("rb") as named,
            # Given no name, xopen goes by the content. Browsers unpack a download and leave it its `.gz`.
            open(named.fileno(), "rb", closefd=False) as nameless,
            xopen(nameless, "rt", threads=0, encoding="utf-8-sig", errors="backslashreplace") as file,
        ):
            text: str = file.read(MAX_BYTES + 1)
    except EOFError:
        raise SchedlabError(
            f"{path} is cut off: the archive ends early. Copy or download it again."
        ) from None
    except Exception as error:  # Each codec has an error type of its own.
        raise SchedlabError(f"can't read {path}: {error}.") from None
    if len(text) > MAX_BYTES:
        raise SchedlabError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes. Use a part of it.")
    if "\0" in text:
        raise SchedlabError(
            f"{path} is not UTF-8 text. Save it as SWF or CSV in UTF-8 (gzip, bz2 or xz is fine)."
        )
    if not text or text.isspace():
        raise SchedlabError(f"{path} is empty.")
    return text
