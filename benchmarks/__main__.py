"""Runs the benchmarks, and writes their output into the pages that show it.

    python -m benchmarks [NAME ...]

A page marks each place with the command that fills it:

    <!-- measured by: python -m benchmarks.NAME OPTIONS -->
    <!-- end -->

Each block is written as soon as it has run. One that fails keeps the figures that it had.
The index page records the commit and the duration of each block's figures.
"""

import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"(?P<start><!-- measured by: python -m (?P<command>benchmarks\.(?P<name>\w+).*?) -->\n)"
    r"(?s:.*?)(?=<!-- end -->)"
)
INDEX = "docs/benchmarks/README.md"
RUNS_HEADER = "| command | commit | seconds |\n|---|---|---|\n"
"""Starts the table that ends the index page."""


def measure(root: Path, page: Path, command: str) -> float | None:
    """Run one block and write its output. Returns the seconds taken, or `None` if it failed."""
    print(command, file=sys.stderr)
    began, words = time.monotonic(), [sys.executable, "-m", *shlex.split(command)]
    result = subprocess.run(words, cwd=root, stdout=subprocess.PIPE, text=True)
    print(result.stdout, flush=True)
    written = result.returncode == 0 and write(page, command, result.stdout.strip())
    outcome = f"is in {page.name}" if written else f"FAILED, and {page.name} is as it was"
    seconds = time.monotonic() - began
    print(f"{command} {outcome}, after {seconds:.0f} s.\n", file=sys.stderr)
    return seconds if written else None


def write(page: Path, command: str, figures: str) -> bool:
    """The page is read only now, since it may have been edited while the benchmark ran."""
    text = page.read_text(encoding="utf-8")
    block = next((each for each in BLOCK.finditer(text) if each["command"] == command), None)
    if not (block and figures):
        return False
    fresh = f"{text[: block.end('start')]}\n{figures}\n\n{text[block.end() :]}"
    page.write_text(fresh, encoding="utf-8")
    return True


def commit_of(root: Path) -> str:
    """The checked-out commit, marked if any file outside the docs differs from it."""

    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=root, text=True).strip()

    changes = git("status", "--porcelain", "--untracked-files=no", "--", ":!docs", ":!*.md")
    return git("rev-parse", "--short", "HEAD") + (" with changes" if changes else "")


def record(index: Path, commands: list[str], new_row: str) -> None:
    """Put `new_row` in the table of runs, which keeps the newest row for each of `commands`."""
    head, _, table = index.read_text(encoding="utf-8").partition(RUNS_HEADER)
    rows = {row.split("`")[1]: row for row in [*table.splitlines(), new_row]}
    table = "".join(f"{rows[command]}\n" for command in commands if command in rows)
    index.write_text(head + RUNS_HEADER + table, encoding="utf-8")


def main(names: list[str], root: Path = ROOT) -> None:
    blocks = [
        (page, block)
        for page in sorted(root.glob("docs/benchmarks/*.md"))
        for block in BLOCK.finditer(page.read_text(encoding="utf-8"))
    ]
    known = {block["name"] for _, block in blocks}
    if not known.issuperset(names):
        sys.exit(f"Name any of: {', '.join(sorted(known))}.")
    commands, commit, failed = [block["command"] for _, block in blocks], commit_of(root), []
    for page, block in blocks:
        if block["name"] not in (names or known):
            continue
        command = block["command"]
        if (seconds := measure(root, page, command)) is None:
            failed.append(command)
        else:
            record(root / INDEX, commands, f"| `{command}` | {commit} | {seconds:.0f} |")
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
