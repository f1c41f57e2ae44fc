import ast
import inspect
import re
import shlex
import textwrap

import pytest
import yaml

from manual import ROOT, reference, site
from manual.reference import measures, mechanisms
from schedlab.cli.main import command_line
from schedlab.envs.pods.mechanisms import MECHANISMS
from schedlab.envs.registry import RULE_SETS

PAGES = site.markdown_files()
MOST_WORDS = 22_000


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose_of(page):
    return "".join(site.FENCED.split(page.read_text(encoding="utf-8"))[::2])


def anchors_in(page):
    """As GitHub makes them. The site's build checks its own."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_is_that_of_the_code(name):
    is_current = (reference.FOLDER / name).read_text(encoding="utf-8") == reference.render(name)
    assert is_current, f"docs/reference/{name} is out of date. Run `{reference.COMMAND}`."


def test_the_reference_has_no_other_pages():
    assert sorted(page.name for page in reference.FOLDER.iterdir()) == sorted(reference.PAGES)


@pytest.mark.parametrize("rule_set", RULE_SETS)
def test_a_docstring_defines_each_measure_that_its_function_names(rule_set):
    for function in measures.measuring(rule_set):
        nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function))))
        keys = [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys]
        names = [key.value for key in keys if isinstance(key, ast.Constant)]
        assert [name for name in names if f"`{name}`" not in function.__doc__] == []


@pytest.mark.parametrize("mechanism", MECHANISMS.values(), ids=MECHANISMS)
def test_a_mechanism_defines_its_measures_and_traits(mechanism):
    docs = mechanisms.declared(mechanism)
    assert [each.name for each in mechanism.measures if f"`{each.name}`" not in docs["MEASURES"]] == []
    assert [name for name in mechanism.fields["app"] if f"`{name}`" not in docs["APP"]] == []


def test_every_command_in_the_docs_has_only_flags_that_exist(monkeypatch):
    monkeypatch.chdir(ROOT)
    texts = (page.read_text(encoding="utf-8").replace("\\\n", " ") for page in PAGES)
    scripts = [script for text in texts for script in re.findall(r"```(?:sh|console)\n(.+?)```", text, re.S)]
    lines = re.findall(r"(?:^|-m |&& )schedlab ([^&>\n]+)", "".join(scripts), re.MULTILINE)
    assert len(lines) > 50
    for line in lines:
        _, rest = command_line().parse_known_args(shlex.split(line, comments=True))
        assert [word for word in rest if word.startswith("-")] == [], line


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    dead = []
    for file, anchor in re.findall(r"\]\((?![a-z]+:)([^)#\s]*)#?([^)\s]*)\)", prose_of(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            dead.append(f"{file}#{anchor}".rstrip("#"))
    assert dead == []


def test_the_pages_that_the_code_names_exist():
    files = [*ROOT.glob("schedlab/**/*.py"), *ROOT.glob("examples/**/*.py")]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_sites_menu_has_every_page():
    menu = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
    assert sorted(re.findall(r"[\w/-]+\.md", str(menu))) == sorted(map(name_of, PAGES))


def test_the_written_pages_are_short():
    generated = [ROOT / "docs" / "results.md", *reference.FOLDER.iterdir()]
    written = [page for page in PAGES if page not in generated and page.name != "CHANGELOG.md"]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in written) <= MOST_WORDS


def test_the_site_makes_a_page_of_each_file_that_a_link_names(tmp_path):
    root, out = tmp_path / "root", tmp_path / "out"
    (root / "examples").mkdir(parents=True)
    (root / "examples" / "loop.py").write_text("print([1](2))\n")
    (root / "README.md").write_text("[all](examples) [gone](gone.py) `a\\|b`\n```\n[code](examples)\n```\n")
    site.gather(root, out)
    home = "[all](examples/index.md) [gone](gone.py) `a|b`\n```\n[code](examples)\n```\n"
    assert (out / "README.md").read_text() == home
    assert "[`loop.py`](loop.py.md)" in (out / "examples" / "index.md").read_text()
    assert "python\nprint([1](2))\n" in (out / "examples" / "loop.py.md").read_text()
