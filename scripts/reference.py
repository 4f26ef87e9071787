"""Writes docs/reference.md from the docstrings of the public names. Run it after changing one."""

import ast
import inspect
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
MODULES = ("cnnstudio", "cnnstudio.testing", "cnnstudio.fast")
# Members that only the app itself uses. They may change in any release.
INTERNAL = {
    "InputSpec": "may_be_picture trims is_unscaled in_units own_scale",
    "Network": "ids_by_name structure int8_plan raise_first with_block trained_on",
    "Project": "example write mark_saved document has_unsaved take_as_given state "
    "scaling_note push prefer travel hints use_data new_run is_on_open_data take_training",
    "Task": "of tallies metrics_of score_of sharpened leaders check_trainable "
    "link_block is_on_probabilities channels",
    "Value": "op block fixed weight array",
}
_OPENING = """\
# API reference

This page lists every public name. [Command line and Python](api.md) shows them in use, and
[Blocks](blocks.md) describes the layers of `cnnstudio_layers`. The page is made from the docstrings
by `python scripts/reference.py`, so change those and not this file.
"""
_WIDTH = 100


@cache
def _source(module: str) -> tuple[ast.Module, list[str]]:
    text = inspect.getsource(import_module(module))
    return ast.parse(text), text.splitlines()


def _definitions(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt, str]]:
    """Each name with its statement and docstring. A variable's is the string that follows it."""
    for node, after in zip(body, [*body[1:], None], strict=True):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name, node, ast.get_docstring(node) or ""
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                match after:
                    case ast.Expr(ast.Constant(str(text))):
                        yield name, node, inspect.cleandoc(text)
                    case _:
                        yield name, node, ""


def _find(module: str, name: str) -> tuple[ast.stmt, str, list[str]]:
    """Follows the imports to a name's statement, its docstring and its file's lines."""
    tree, lines = _source(module)
    for found, node, text in _definitions(tree.body):
        if found == name:
            return node, text, lines
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return _find(next(i.module for i in imports if name in [a.name for a in i.names]) or "", name)


def _signature(name: str, node: ast.FunctionDef) -> str:
    given = ast.unparse(node.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
    given = re.sub(r"(?<=\S)=(?=\S)", " = ", given)
    result = f" -> {ast.unparse(node.returns)}" if node.returns and node.name != "__init__" else ""
    if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
        return name + result.replace(" ->", ":")
    return f"{name}({given.removeprefix('/, ')}){result}"


def _field(node: ast.AnnAssign, lines: list[str]) -> str:
    """As it is declared, with its comment and without an option's range and help."""
    kind = node.annotation
    match kind:
        case ast.Subscript(ast.Name("Annotated"), ast.Tuple([bare, *_])):
            kind = bare
    value = f" = {ast.unparse(node.value)}" if node.value else ""
    comment = "".join(lines[(node.end_lineno or 0) - 1].partition("  # ")[1:])
    return f"{ast.unparse(node.target)}: {ast.unparse(kind)}{value}{comment}"


def _described(name: str, text: str) -> str:
    if not text:
        raise SystemExit(f"{name} is public, so it needs a docstring.")
    return text


def _class(node: ast.ClassDef, lines: list[str]) -> tuple[list[str], list[str]]:
    """The lines that declare it, and an entry for each of its methods and properties."""
    bases = ", ".join(map(ast.unparse, node.bases))
    declared, entries = [f"class {node.name}({bases})" if bases else f"class {node.name}"], []
    for name, member, text in _definitions(node.body):
        is_hidden = name.startswith("_") and not (name.endswith("__") and text)
        if name == "__init__" and isinstance(member, ast.FunctionDef):
            declared.append(f"    {_signature(name, member)}")
        elif is_hidden or name in INTERNAL.get(node.name, "").split():
            continue
        elif isinstance(member, ast.AnnAssign):
            declared.append(f"    {_field(member, lines)}")
        elif isinstance(member, ast.FunctionDef):
            words = " ".join(_described(f"{node.name}.{name}", text).split())
            entries.append(f"- `{_signature(name, member)}`<br>{words}")
    return declared, entries


def _wrapped(line: str) -> str:
    """A long signature gets a line for each parameter."""
    if len(line) <= _WIDTH or "(" not in line or ":" in line.partition("(")[0]:
        return line
    head, _, rest = line.partition("(")
    inner, _, tail = rest.rpartition(")")
    indent, parts = head.removesuffix(head.lstrip()), [""]
    for piece in inner.split(", "):
        parts[-1] += f"{piece}, "
        if sum(map(parts[-1].count, "[(")) == sum(map(parts[-1].count, "])")):
            parts.append("")
    listed = "".join(f"{indent}    {part.rstrip()}\n" for part in parts[:-1])
    return f"{head}(\n{listed}{indent}){tail}"


def _entry(module: str, name: str) -> str:
    node, text, lines = _find(module, name)
    if isinstance(node, ast.ClassDef):
        declared, members = _class(node, lines)
    elif isinstance(node, ast.FunctionDef):
        declared, members = [_signature(name, node)], []
    else:
        declared, members = [ast.unparse(node)], []
    code = "\n".join(map(_wrapped, declared))
    parts = [f"### {name}", f"```text\n{code}\n```", _described(name, text), "\n".join(members)]
    return "\n\n".join(filter(None, parts))


def page() -> str:
    parts = [_OPENING.rstrip()]
    for module in MODULES:
        loaded = import_module(module)
        names = sorted(loaded.__all__, key=lambda name: (name[0].isupper(), name))
        parts += [f"## {module}", _described(module, inspect.getdoc(loaded) or "")]
        parts.append(", ".join(f"[`{name}`](#{name.lower()})" for name in names))
        parts += [_entry(module, name) for name in names]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
