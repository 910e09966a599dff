import re

import pytest

from benchmarks.__main__ import INDEX, RUNS_HEADER, main

EDITOR = """
from pathlib import Path
page = Path("docs/benchmarks/page.md")
page.write_text(page.read_text().replace("Draft", "Edited meanwhile"))
print("new figures")
"""


def block(name, figures):
    return f"<!-- measured by: python -m benchmarks.{name} -->\n\n{figures}\n\n<!-- end -->\n"


def test_each_block_is_written_as_it_ends_and_a_failure_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.__main__.commit_of", lambda root: "new")
    (scripts := tmp_path / "benchmarks").mkdir()
    (scripts / "__init__.py").touch()
    (scripts / "editor.py").write_text(EDITOR)
    (scripts / "broken.py").write_text("print('half'); raise SystemExit(1)")
    (scripts / "reader.py").write_text(
        "print('new figures' in open('docs/benchmarks/page.md').read())"
    )
    (page := tmp_path / "docs/benchmarks/page.md").parent.mkdir(parents=True)
    page.write_text("Draft\n" + "".join(block(n, "old") for n in ("editor", "broken", "reader")))
    earlier = (f"| `benchmarks.{name}` | old | 9 |\n" for name in ("gone", "broken", "reader"))
    (tmp_path / INDEX).write_text("Index\n" + RUNS_HEADER + "".join(earlier))
    with pytest.raises(SystemExit, match=r"Failed: benchmarks\.broken$"):
        main([], tmp_path)
    blocks = block("editor", "new figures"), block("broken", "old"), block("reader", "True")
    assert page.read_text() == "Edited meanwhile\n" + "".join(blocks)
    runs = re.findall(r"`benchmarks\.(\w+)` \| (\w+) \| \d+", (tmp_path / INDEX).read_text())
    assert runs == [("editor", "new"), ("broken", "old"), ("reader", "new")]
