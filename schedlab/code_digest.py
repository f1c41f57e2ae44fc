"""A digest of the code that a name in a user's file depends on. It reads source, and runs none.

Paths, comments, docstrings, layout and definitions that the name never reaches don't count. Checkpoints
store these digests, so what counts must not change between releases.
"""

import ast
import hashlib
from collections.abc import Iterator
from pathlib import Path

EVERYTHING = "*"
# Code that mentions one of these can reach any name of its file.
REFLECTION = {"globals", "eval", "exec", "__import__", "import_module", "modules"}
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom
# A file, and a dotted name in it.
Need = tuple[Path, str]


def code_digest(file: Path, name: str, root: Path, package: str | None = None) -> str:
    """Imports are followed into the files under `root`: all of them, or those of one `package`."""
    sources = _Sources(root, package)
    reached = sources.reach([(file, name)])
    # A definition that nothing names may still act when its file is run, as `@register` does.
    while acting := [need for need in sources.actors(reached) if need[1] not in reached.get(need[0], ())]:
        reached = sources.reach([(file, name)], [*acting, *((p, i) for p in reached for i in reached[p])])
    texts = {path: [_text(sources.body(path)[index]) for index in sorted(reached[path])] for path in reached}
    # Imports count through the names that they bind, in whatever order they stand.
    parts = [(path == file, sorted(sources.imported.get(path, ())), texts[path]) for path in texts]
    return hashlib.sha256(repr(sorted(part for part in parts if any(part[1:]))).encode()).hexdigest()[:16]


class _Sources:
    def __init__(self, root: Path, package: str | None) -> None:
        self._root, self._package = root, package
        self._bodies: dict[Path, list[ast.stmt]] = {}
        self.imported: dict[Path, set[str]] = {}

    def body(self, path: Path) -> list[ast.stmt]:
        if path not in self._bodies:
            tree = ast.parse(path.read_bytes(), path)
            self._bodies[path] = [each for each in tree.body if not _is_idle(each) and not _is_main(each)]
        return self._bodies[path]

    def reach(
        self, needs: list[Need], statements: list[tuple[Path, int]] | None = None
    ) -> dict[Path, set[int]]:
        """By file, the top-level statements that these names and statements depend on."""
        reached: dict[Path, set[int]] = {}
        done: set[Need] = set()
        statements = list(statements or ())
        while needs or statements:
            if statements:
                path, index = statements.pop()
                needs.append((path, ""))
                if index not in reached.setdefault(path, set()):
                    reached[path].add(index)
                    needs += self._needs_of(path, self.body(path)[index])
            elif (need := needs.pop()) not in done:
                done.add(need)
                path, name = need
                reached.setdefault(path, set())
                for index, statement in enumerate(self.body(path)):
                    if isinstance(statement, Import):
                        needs += self._through(path, statement, name)
                    elif not (bound := _bound(statement)) or name == EVERYTHING or _head(name) in bound:
                        statements.append((path, index))
        return reached

    def actors(self, reached: dict[Path, set[int]]) -> Iterator[tuple[Path, int]]:
        """Definitions that, as their file is run, call something that can change a variable in `reached`."""
        for path in reached:
            for index, statement in enumerate(self.body(path)):
                if index in reached[path] or not (called := [(path, name) for name in _called(statement)]):
                    continue
                apart = _Sources(self._root, self._package)
                apart._bodies = self._bodies
                touched = apart.reach(called)
                shared = [
                    (file, each) for file in touched for each in touched[file] & reached.get(file, set())
                ]
                if any(_is_variable(self.body(file)[each], self.body(file)) for file, each in shared):
                    yield path, index

    def _needs_of(self, path: Path, statement: ast.stmt) -> Iterator[Need]:
        names = set(_mentioned(statement))
        if any(
            REFLECTION & {name, name.removeprefix("sys."), name.removeprefix("importlib.")} for name in names
        ):
            names.add(EVERYTHING)
        yield from ((path, name) for name in names)
        for inner in ast.walk(statement):
            if isinstance(inner, Import):
                # One under a top-level `try` or `if` binds names for the whole file.
                for name in names if _bound(statement) else [EVERYTHING]:
                    yield from self._through(path, inner, name)

    def _through(self, path: Path, statement: Import, name: str) -> Iterator[Need]:
        """What `name` needs of other files by way of one import. They are run even if it needs nothing."""
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                level, source, local = 0, alias.name, alias.asname or _head(alias.name)
                meant = alias.name if alias.asname else local
            else:
                level, local = statement.level, alias.asname or alias.name
                source = meant = ".".join(filter(None, [statement.module, alias.name]))
            folder = path.parents[level - 1] if level else self._root
            # A file may lie in schedlab's own checkout, and an upgrade is no edit of the user's.
            is_followed = bool(level) or (
                self._package in (None, _head(source)) and _head(source) != "schedlab"
            )
            if is_followed:
                yield from ((file, "") for file, _ in _files(folder, source))
            if local == EVERYTHING:
                wanted = meant.removesuffix(EVERYTHING) + name
            elif name == EVERYTHING or _head(name) == local:
                wanted = meant + ("" if name == EVERYTHING else name.removeprefix(local))
            else:
                continue
            self.imported.setdefault(path, set()).add(f"{local} = {'.' * level}{meant}")
            if is_followed and name:
                yield from _files(folder, wanted)


def _files(folder: Path, dotted: str) -> Iterator[Need]:
    """Each module along a dotted name, with the rest of the name."""
    parts = dotted.split(".")
    for depth in range(1, len(parts) + 1):
        stem = folder.joinpath(*parts[:depth])
        for file in (stem / "__init__.py", stem.parent / f"{stem.name}.py"):
            if file.is_file():
                yield file, ".".join(parts[depth:]) or EVERYTHING
                break


def _head(name: str) -> str:
    return name.partition(".")[0]


def _bound(statement: ast.stmt) -> set[str]:
    """The names that a plain definition binds. Any other statement may do anything, and always counts."""
    if isinstance(statement, Definition):
        return {statement.name}
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        nodes = [node for target in targets for node in ast.walk(target)]
        if not any(isinstance(node, ast.Attribute | ast.Subscript) for node in nodes):
            return {node.id for node in nodes if isinstance(node, ast.Name)}
    return set()


def _mentioned(node: ast.AST) -> Iterator[str]:
    """Names, each with the attributes that follow it."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield ".".join([node.id, *attributes])
    for child in ast.iter_child_nodes(node):
        yield from _mentioned(child)


def _called(node: ast.AST) -> Iterator[str]:
    """What is named in the calls that are made as a statement is run."""
    if isinstance(node, Definition):
        for decorator in node.decorator_list:
            yield from _mentioned(decorator)
    if isinstance(node, ast.Call):
        yield from _mentioned(node.func)
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _called(child)


def _is_variable(statement: ast.stmt, body: list[ast.stmt]) -> bool:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    nodes = [node for each in body for node in ast.walk(each)]
    rebound = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return not isinstance(statement.value, ast.Constant) or bool(rebound & _bound(statement))


def _is_idle(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _is_main(statement: ast.stmt) -> bool:
    is_guard = isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"
    return is_guard and not getattr(statement, "orelse", None)


def _text(node: object) -> str:
    """Not `ast.dump`, whose form differs between versions of Python."""
    if isinstance(node, list):
        return f"[{','.join(_text(each) for each in node if not _is_idle(each))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = [(name, value) for name, value in ast.iter_fields(node) if value is not None and value != []]
    return f"{type(node).__name__}({','.join(f'{name}={_text(value)}' for name, value in sorted(fields))})"
