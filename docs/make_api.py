"""Writes api.md from the docstrings of the names in api.toml: `python docs/make_api.py`."""

import re
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path

import griffe

DOCS = Path(__file__).parent
SECTIONS = tomllib.loads((DOCS / "api.toml").read_text(encoding="utf-8"))
ENTRY = re.compile(r"(?P<name>\w+)(?P<no_constructor>\.)?(?::(?P<members>.*))?")
LINE_LENGTH = 100
HEAD = """\
# Python API

This page lists the public Python API. **A name that is not on this page is internal**, and can
change in any release. The [changelog](../CHANGELOG.md) gives an upgrade step for each change to a
public name.

Units are SI. A `Vec` is a pair `(x, y)` in [table coordinates](rig-file.md). Times are seconds on
the rig's clock. An `Image` is a `uint8` array of rows, columns and (blue, green, red).

<!-- Do not edit. `python docs/make_api.py` writes this page from api.toml and the docstrings. -->
"""


def public_paths() -> set[str]:
    """Every public name, with the module that it is imported from."""
    return {
        f"{module}.{ENTRY.fullmatch(entry)['name']}"
        for modules in SECTIONS.values()
        for module, entries in modules.items()
        for entry in entries
    }


def typed(name: str, annotation: object) -> str:
    return f"{name}: {annotation}" if annotation else name


def parameters(function: griffe.Function) -> list[str]:
    kind, words = griffe.ParameterKind, []
    for each in function.parameters:
        if each.name in ("self", "cls"):
            continue
        stars = {kind.var_positional: "*", kind.var_keyword: "**"}.get(each.kind, "")
        if each.kind is kind.keyword_only and not any(word[0] == "*" for word in words):
            words.append("*")
        default = "" if stars or each.default is None else f" = {each.default}"
        words.append(f"{stars}{typed(each.name, each.annotation)}{default}")
    return words


def returns(function: griffe.Function) -> str:
    return "" if str(function.returns) == "None" else f" -> {function.returns}"


def call(name: str, words: list[str], result: str = "") -> str:
    """A signature on one line if it fits, and else with one parameter on each line."""
    line = f"{name}({', '.join(words)}){result}"
    if len(line) <= LINE_LENGTH:
        return line
    return "\n    ".join([f"{name}(", *(f"{word}," for word in words)]) + f"\n){result}"


def docstring(item: griffe.Object) -> str:
    """The docstring as Markdown. The indented `name: meaning` lines of `Args:` become a list."""
    text = item.docstring.value if item.docstring else ""
    return re.sub(r"(?m)^    (\w+): ", r"- `\1`: ", text).replace("Args:\n", "Arguments:\n\n")


def bullet(member: griffe.Object) -> str:
    if member.is_function:
        title = f"{member.name}({', '.join(parameters(member))}){returns(member)}"
    else:
        title = typed(member.name, member.annotation)
    text = textwrap.indent(docstring(member), "  ")
    return f"- `{title}`" + (f"\\\n{text}" if text else "")


def member_names(item: griffe.Class, entry: re.Match[str]) -> list[str]:
    if entry["members"] is not None:
        return entry["members"].split()
    return [name for name in item.all_members if name[0] != "_"]


def usage(item: griffe.Object, entry: re.Match[str]) -> str:
    """The signature of a function, or of a class's constructor if that is public."""
    if item.is_function:
        return call(item.name, parameters(item), returns(item))
    if not item.is_class or entry["no_constructor"] or "__init__" not in item.all_members:
        return ""
    words = parameters(item.all_members["__init__"])
    if "dataclass" in item.labels:
        words = [word for word in words if word.partition(":")[0] in member_names(item, entry)]
    return call(item.name, words)


def describe(module: str, item: griffe.Object, entry: re.Match[str]) -> Iterator[str]:
    yield f"### `{item.name}`"
    code = f"from {module} import {item.name}\n\n{usage(item, entry)}"
    yield f"```text\n{code.strip()}\n```"
    yield docstring(item)
    if item.is_class:
        if usage(item, entry):
            yield docstring(item.all_members["__init__"])
        yield "\n".join(bullet(item.all_members[name]) for name in member_names(item, entry))


def paragraphs(package: griffe.Module) -> Iterator[str]:
    yield HEAD.strip()
    yield "\n".join(f"- [{title}](#{title.lower().replace(' ', '-')})" for title in SECTIONS)
    described = set()
    for title, modules in SECTIONS.items():
        yield f"## {title}"
        for module, entries in modules.items():
            for entry in map(ENTRY.fullmatch, entries):
                item = package.modules_collection[f"{module}.{entry['name']}"]
                if item.canonical_path in described:
                    yield f"`{item.name}` can also be imported from `{module}`."
                else:
                    yield from describe(module, item, entry)
                described.add(item.canonical_path)


class Records(griffe.Extension):
    """Tells griffe that `@record` makes a dataclass."""

    def on_class_instance(self, *, cls: griffe.Class, **_: object) -> None:
        for decorator in cls.decorators:
            if decorator.callable_path == "phantompuck.core.records.record":
                decorator.value = griffe.ExprName("dataclasses.dataclass")


def page() -> str:
    package = griffe.load(
        "phantompuck",
        extensions=griffe.load_extensions(Records),
        search_paths=[DOCS.parent / "src"],
        allow_inspection=False,
    )
    return "\n\n".join(filter(None, paragraphs(package))) + "\n"


if __name__ == "__main__":
    (DOCS / "api.md").write_text(page(), encoding="utf-8")
