"""Downloading a public trace, checking it and unpacking it. No other command downloads anything.

A file that is already there is checked and not downloaded, so a machine without a network can use a copy made
by hand. Nothing is overwritten, and nothing is kept of a download that fails. `HTTPS_PROXY` and
`REQUESTS_CA_BUNDLE` apply. The tests never contact the addresses, and some have never been tried, so one may
not work.
"""

import hashlib
import sys
import tarfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec

from schedlab import settings
from schedlab.errors import SchedlabError
from schedlab.files import PathLike, new_file, write_new, writing
from schedlab.settings import Settings, about
from schedlab.traces import catalogue
from schedlab.traces.catalogue import Catalogue, Download, PublicSuite, PublicTrace

CHUNK_BYTES = 2**18


class FetchOptions(Settings):
    out: Annotated[str, about("the folder that keeps fetched traces")] = "runs/traces"


def fetch_trace(name: str, *, config: PathLike | None = None, **options: object) -> Path:
    """Print a public trace's terms, download what is missing of it, and return what `trace=` takes.

    For a suite's name, it does so for each of its traces, and returns what `suite=` takes.
    """
    folder = Path(settings.only(FetchOptions, config, options).out)
    known = catalogue.load()
    if suite := known.suites.get(name.lower()):
        return _fetch_suite(known, suite, folder / f"{name.lower()}.toml")
    return _fetch(known, known.find(name), folder)


def _fetch_suite(known: Catalogue, suite: PublicSuite, path: Path) -> Path:
    traces = {name: known.traces[name] for name in suite.traces}
    for trace in traces.values():
        _fetch(known, trace, path.parent)
        print()
    entries = {name: {"trace": trace.trace, **trace.options} for name, trace in traces.items()}
    content = msgspec.toml.encode({"format": settings.SUITE_VERSION, "world": suite.world, "traces": entries})
    if not path.exists():
        write_new(path, content)
    elif path.read_bytes() != content:
        print(f"Note: {path} has been edited, and stays as it is. Remove it to get it anew.")
    return path


def _fetch(known: Catalogue, trace: PublicTrace, folder: Path) -> Path:
    source = known.sources[trace.source]
    print(f"{trace.about}\nTerms: {source.terms}\nCredit: {source.credit}", flush=True)
    for file in trace.downloads:
        _download(known.downloads[file], folder / file)
    for file, (archive, member) in trace.unpack.items():
        content = _read_member(folder / archive, member)
        if not (folder / file).exists():
            write_new(folder / file, content)
        elif (folder / file).read_bytes() != content:
            raise _in_the_way(folder / file)
    return folder / trace.trace


def checksum_of(path: Path, like: str) -> str:
    """A checksum of the same kind as `like`. pooch knows no git ids, which hash the size too."""
    kind = like.partition(":")[0]
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if kind == "git" else hashlib.new(kind)
    with path.open("rb") as file:
        return f"{kind}:{hashlib.file_digest(file, lambda: start).hexdigest()}"


def _download(download: Download, path: Path) -> None:
    import pooch  # With requests, too slow to import for `--help`.
    import requests

    if path.exists():
        if checksum_of(path, download.checksum) != download.checksum:
            raise _in_the_way(path)
        return

    def checked(url: str, partial: str, _: object) -> None:
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=CHUNK_BYTES)(url, partial, None)
        if (found := checksum_of(Path(partial), download.checksum)) != download.checksum:
            raise SchedlabError(
                f"{url} gave a file with the checksum {found}, not {download.checksum}.\n"
                "It was not kept. If a second try fails too, the file has changed or a proxy alters it."
            )

    store = pooch.Pooch(path.parent, "", registry={path.name: None}, urls={path.name: download.url})
    with new_file(path), writing(path):
        try:
            store.fetch(path.name, downloader=checked)
        except requests.RequestException as error:
            if error.response is not None:
                cause = f"the server answered {error.response.status_code} {error.response.reason}"
            else:
                cause = "the connection failed or broke off"
            raise SchedlabError(
                f"can't download {download.url}: {cause}.\n"
                f"Try again, or get it another way and save it as {path}."
            ) from None


def _read_member(archive: Path, ending: str) -> bytes:
    """Only this one: the rest of Philly's archive is 6 GB."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                if PurePosixPath(name).match(ending):
                    return zipped.read(name)
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if PurePosixPath(member.name).match(ending) and (file := tar.extractfile(member)):
                    return file.read()
    raise SchedlabError(f"{archive} holds no {ending}. Unpack it by hand, and give its log as --trace.")


def _in_the_way(path: Path) -> SchedlabError:
    return SchedlabError(
        f"{path} differs from the published file, and nothing is overwritten. "
        "Remove it, or choose another --out."
    )
