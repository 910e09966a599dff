"""The API reference is current, and holds every name that users are shown."""

import ast
import pkgutil

from docs import make_api
from tests.docs.manual import PAGES, ROOT, blocks

PUBLIC = make_api.public_paths()


def imported_paths(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "phantompuck":
            yield from (f"{node.module}.{each.name}" for each in node.names)


def test_the_reference_is_current():
    assert PAGES[ROOT / "docs/api.md"] == make_api.page(), "Run: python docs/make_api.py"


def test_every_public_name_can_be_imported():
    for path in PUBLIC:
        pkgutil.resolve_name(path)


def test_the_manual_and_the_examples_import_only_public_names():
    sources = [code for page in PAGES for code in blocks(page, "py(?:thon)?")]
    sources += [file.read_text(encoding="utf-8") for file in ROOT.glob("examples/**/*.py")]
    imported = {path for code in sources for path in imported_paths(code)}
    modules = {path.rpartition(".")[0] for path in PUBLIC}
    assert imported - PUBLIC - modules == set(), "Add these to docs/api.toml"
