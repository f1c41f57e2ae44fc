"""What `schedlab trace fetch` knows."""

from manual.reference.markdown import Blocks, code, flags, link_to, table
from manual.reference.source import details
from schedlab.traces import catalogue


def page() -> Blocks:
    known = catalogue.load()
    yield "# Public traces"
    yield "```sh\nschedlab trace fetch kth-sp2\n```"
    yield (
        "This prints a trace's terms, downloads it, checks its checksum, and shows how to use it. "
        f"{link_to('schedlab/traces/catalogue.toml', 'The catalogue')} holds every address and checksum."
    )
    yield details("traces.fetching")
    yield "## Suites"
    suites = ((code(name), each.world, code(*each.traces)) for name, each in known.suites.items())
    yield "Fetching one fetches its traces, and writes their [suite file](formats.md#suites)."
    yield table(("name", "world", "traces"), suites)
    for world in dict.fromkeys(each.world for each in known.traces.values()):
        yield f"## {world}"
        rows = (
            (code(name), each.about, f"{each.megabytes:,g}", flags(each.options))
            for name, each in known.traces.items()
            if each.world == world
        )
        yield table(("name", "holds", "about MB", "use it with"), rows)
    yield "## Terms and credit"
    for key, source in known.sources.items():
        traces = {name: each for name, each in known.traces.items() if each.source == key}
        origins = (known.downloads[file].checksum_from for each in traces.values() for file in each.downloads)
        checksum = " ".join(dict.fromkeys(origins))
        yield f"**{code(*traces)}**"
        yield f"- Terms: {source.terms}\n- Credit: {source.credit}\n- Checksum: {checksum}"
