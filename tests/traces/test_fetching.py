"""`schedlab trace fetch`, against a server on loopback. Nothing here contacts the catalogue's addresses."""

import gzip
import hashlib
import io
import re
import shlex
import socket
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pooch
import pytest

import schedlab
from schedlab.envs.registry import WORLDS
from schedlab.envs.suite import read_suite
from schedlab.traces import catalogue
from schedlab.traces.fetching import checksum_of

PUBLISHED = catalogue.load()
LOG = b"; MaxProcs: 4\n1 0 0 60 2" + b" -1" * 13 + b"\n"
KTH = "KTH-SP2-1996-2.1-cln.swf.gz"
# Where SCHEDLAB_DATA has a download, by the trace's name.
REAL = {
    **dict.fromkeys(("kth-sp2", "sdsc-sp2", "hpc2n", "lanl-cm5", "cea-curie", "nasa-ipsc"), "batch/{}"),
    **dict.fromkeys(("wagap", "theta"), "batch/{}.gz"),
    "alibaba-2018-sample": "dag/alibaba2018/batch_task_sample.csv",
    "philly-extract": "gpu/philly/{}.gz",
    "kais": "edge/{}",
    "openb": "pods/{}",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path[1:])
        if (content := self.server.files.get(self.path[1:])) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.cut_at])

    def log_message(self, *_):
        pass


class Mirror(HTTPServer):
    """Has the catalogue, with every address turned to itself."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.asked, self.cut_at, self.catalogue = {}, [], None, catalogue.load()
        for name, download in self.catalogue.downloads.items():
            download.url = f"http://127.0.0.1:{self.server_port}/{name}"

    def publish(self, name, content):
        self.files[name] = content
        self.catalogue.downloads[name].checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"


@pytest.fixture(autouse=True)
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch.get_logger(), "handlers", [])  # Theirs outlives a test's captured output.
    with Mirror() as server:
        monkeypatch.setattr(catalogue, "load", lambda: server.catalogue)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def kept():
    return sorted(path.name for path in Path().rglob("*") if path.is_file())


def next_steps(output):
    return [shlex.split(line)[1:] for line in output.splitlines() if line.startswith("  schedlab ")]


def tarred(members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def test_without_a_name_the_traces_are_listed(cli, mirror):
    status, output, _ = cli("trace", "fetch")
    assert (status, mirror.asked) == (0, [])
    assert all(re.search(rf"^{name} +{each.world} ", output, re.M) for name, each in PUBLISHED.traces.items())


def test_a_trace_comes_with_its_terms_and_commands_that_take_it(cli, mirror):
    mirror.publish("SDSC-SP2-1998-4.2-cln.swf.gz", LOG)
    status, output, _ = cli("trace", "fetch", "SDSC-SP2", "--out", "my logs")
    path = Path("my logs/SDSC-SP2-1998-4.2-cln.swf.gz")
    assert (status, path.read_bytes()) == (0, LOG)
    assert "non-profit use only" in output
    assert "Credit: Victor Hazlewood" in output
    assert next_steps(output) == [["trace", "inspect", str(path)], ["train", "batch", "--trace", str(path)]]


def test_a_trace_is_downloaded_once(mirror, tmp_path):
    mirror.publish(KTH, LOG)
    assert [schedlab.fetch_trace("kth-sp2", out=tmp_path) for _ in range(2)] == [tmp_path / KTH] * 2
    assert mirror.asked == [KTH]


def test_a_misspelled_name_gets_the_nearest(cli):
    assert cli("trace", "fetch", "kth")[::2] == (
        2,
        "schedlab: unknown trace 'kth'. Did you mean 'kth-sp2'?\n",
    )


@pytest.mark.parametrize("name", ["kth-sp2", "acme-kalos"])
def test_a_file_with_another_checksum_is_not_kept(cli, mirror, name):
    (file,) = PUBLISHED.traces[name].downloads
    mirror.files[file] = LOG
    status, _, error = cli("trace", "fetch", name)
    assert (status, kept()) == (2, [])
    assert f"not {PUBLISHED.downloads[file].checksum}" in error


def test_a_git_id_is_the_one_that_git_gives(save):
    assert checksum_of(save("hello\n"), "git:") == "git:ce013625030ba8dba906f756967f9e9ca394464a"


def test_a_missing_file_is_reported_with_a_way_round(cli):
    status, _, error = cli("trace", "fetch", "kth-sp2")
    assert (status, kept()) == (2, [])
    assert "the server answered 404 Not Found" in error
    assert f"save it as {Path('runs/traces', KTH)}" in error


def test_a_refused_connection_is_reported(cli, mirror):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        mirror.catalogue.downloads[KTH].url = f"http://127.0.0.1:{deaf.getsockname()[1]}/{KTH}"
        status, _, error = cli("trace", "fetch", "kth-sp2")
    assert (status, kept(), "the connection failed" in error) == (2, [], True)


def test_a_download_that_breaks_off_leaves_nothing_and_can_be_repeated(cli, mirror):
    mirror.publish(KTH, LOG * 20_000)
    mirror.cut_at = 600_000
    status, _, error = cli("trace", "fetch", "kth-sp2")
    assert (status, kept(), "broke off" in error) == (2, [], True)
    mirror.cut_at = None
    assert (cli("trace", "fetch", "kth-sp2")[0], kept()) == (0, [KTH])


def test_ctrl_c_leaves_nothing(cli, monkeypatch):
    def interrupted(_, url, partial, __):
        Path(partial).write_bytes(LOG[:10])
        raise KeyboardInterrupt

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", interrupted)
    assert (cli("trace", "fetch", "kth-sp2")[0], kept()) == (130, [])


@pytest.mark.parametrize("file", ["philly-trace-data.tar.gz", "philly.json"])
def test_a_file_of_the_users_is_not_overwritten(cli, mirror, save, file):
    mirror.publish("philly-trace-data.tar.gz", tarred({"cluster_job_log": b"[]"}))
    own = save("mine", file)
    status, _, error = cli("trace", "fetch", "philly", "--out", ".")
    assert (status, own.read_text()) == (2, "mine")
    assert f"{file} differs from the published file" in error


def test_only_the_log_is_taken_from_an_archive(cli, mirror):
    members = {"cluster_gpu_util": b"large", "._cluster_job_log": b"macOS's", "cluster_job_log": b"[]"}
    mirror.publish("philly-trace-data.tar.gz", tarred({f"trace-data/{n}": c for n, c in members.items()}))
    assert schedlab.fetch_trace("philly").read_bytes() == b"[]"
    assert kept() == ["philly-trace-data.tar.gz", "philly.json"]


def test_the_clusters_of_helios_share_one_download(cli, mirror):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as zipped:
        for cluster in ("Earth", "Venus"):
            zipped.writestr(f"data/{cluster}/cluster_log.csv", cluster)
    mirror.publish("helios-data.zip", packed.getvalue())
    logs = [schedlab.fetch_trace(name).read_text() for name in ("helios-venus", "helios-earth")]
    assert (logs, mirror.asked) == (["Venus", "Earth"], ["helios-data.zip"])
    assert "holds no Saturn/cluster_log.csv" in cli("trace", "fetch", "helios-saturn")[2]


def test_a_suite_comes_with_its_file_and_each_traces_terms(cli, mirror):
    names = PUBLISHED.suites["standard-suite"].traces
    for name in names:
        mirror.publish(PUBLISHED.traces[name].trace, LOG)
    status, output, _ = cli("trace", "fetch", "Standard-Suite", "--out", "my logs")
    path = Path("my logs/standard-suite.toml")
    assert (status, output.count("Terms: "), len(mirror.asked)) == (0, 7, 7)
    assert next_steps(output) == [
        [command, "batch", "--suite", str(path)] for command in ("compare", "train")
    ]
    entries = read_suite("batch", {"suite": path}).entries
    assert [Path(entries[name].values["trace"]).read_bytes() for name in names] == [LOG] * 7

    path.write_text(edited := path.read_text() + "held_out = true\n")
    status, output, _ = cli("trace", "fetch", "standard-suite", "--out", "my logs")
    assert (status, path.read_text(), len(mirror.asked)) == (0, edited, 7)
    assert "has been edited" in output


def test_a_suite_that_lacks_a_trace_gets_no_file(cli, mirror):
    mirror.publish(KTH, LOG)
    assert (cli("trace", "fetch", "standard-suite")[0], kept()) == (2, [KTH])


def test_wagap_has_the_processors_of_its_list_of_machines(real_data):
    machines = [line.split() for line in real_data("batch/wagap-2013.swf.machines").read_text().splitlines()]
    processors = sum(int(nodes) * int(cores) for _, _, nodes, cores, *_ in machines)
    assert PUBLISHED.traces["wagap"].options == {"processors": processors}


def test_the_catalogue_is_whole():
    for trace in PUBLISHED.traces.values():
        assert (trace.world in WORLDS, trace.source in PUBLISHED.sources) == (True, True)
        assert {archive for archive, _ in trace.unpack.values()} <= set(trace.downloads)
        assert trace.trace in {Path(file).parts[0] for file in (*trace.downloads, *trace.unpack)}
    assert {file for trace in PUBLISHED.traces.values() for file in trace.downloads} == set(
        PUBLISHED.downloads
    )
    for download in PUBLISHED.downloads.values():
        assert download.url.startswith("https://")
        assert re.fullmatch(r"sha256:[0-9a-f]{64}|git:[0-9a-f]{40}", download.checksum)


@pytest.mark.parametrize("name", REAL)
def test_the_real_files_have_their_checksums_and_are_read_as_suggested(cli, mirror, real_data, name):
    for file in PUBLISHED.traces[name].downloads:
        content = real_data(REAL[name].format(Path(file).name)).read_bytes()
        mirror.files[file] = gzip.decompress(content) if REAL[name].endswith(".gz") else content
    status, output, error = cli("trace", "fetch", name)
    assert status == 0, error
    if PUBLISHED.traces[name].megabytes < 3:  # The readers' own tests take the larger ones.
        assert cli(*next_steps(output)[0])[0] == 0
