"""The public traces that `schedlab trace fetch` knows. They are listed in `catalogue.toml`."""

from importlib.resources import files

import msgspec

from schedlab.errors import unknown_name


class Download(msgspec.Struct, forbid_unknown_fields=True):
    url: str
    checksum: str
    """`sha256:` and the digest, or `git:` and the id that git gives the file."""
    checksum_from: str


class Source(msgspec.Struct, forbid_unknown_fields=True):
    """What several traces share."""

    terms: str
    credit: str


class PublicTrace(msgspec.Struct, forbid_unknown_fields=True):
    """Its files go by their paths in the folder that they are fetched to."""

    world: str
    about: str
    source: str
    megabytes: float
    downloads: list[str]
    trace: str
    """The file or folder that `--trace` takes."""
    unpack: dict[str, tuple[str, str]] = {}
    """For each file, its archive and how its path in there ends."""
    nodes: str | None = None
    options: dict[str, int] = {}
    """Those of its world that the files don't give, such as the cluster's size."""


class PublicSuite(msgspec.Struct, forbid_unknown_fields=True):
    world: str
    about: str
    traces: list[str]


class Catalogue(msgspec.Struct, forbid_unknown_fields=True):
    suites: dict[str, PublicSuite]
    traces: dict[str, PublicTrace]
    sources: dict[str, Source]
    downloads: dict[str, Download]

    def find(self, name: str) -> PublicTrace:
        if name.lower() not in self.traces:
            raise unknown_name("trace", name, [*self.traces, *self.suites])
        return self.traces[name.lower()]


def load() -> Catalogue:
    return msgspec.toml.decode((files(__package__) / "catalogue.toml").read_bytes(), type=Catalogue)
