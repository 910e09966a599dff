"""Runs the benchmarks, and writes their output into the pages that show it.

    python -m benchmarks [NAME ...]

A page marks each place with the command that fills it:

    <!-- measured by: python -m benchmarks.NAME OPTIONS -->
    <!-- end -->

Each block is written as soon as it has run. One that fails keeps the figures that it had.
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


def measure(root: Path, page: Path, command: str) -> bool:
    print(command, file=sys.stderr)
    began, words = time.monotonic(), [sys.executable, "-m", *shlex.split(command)]
    result = subprocess.run(words, cwd=root, stdout=subprocess.PIPE, text=True)
    print(result.stdout, flush=True)
    written = result.returncode == 0 and write(page, command, result.stdout.strip())
    outcome = f"is in {page.name}" if written else f"FAILED, and {page.name} is as it was"
    print(f"{command} {outcome}, after {time.monotonic() - began:.0f} s.\n", file=sys.stderr)
    return written


def write(page: Path, command: str, figures: str) -> bool:
    """The page is read only now, since it may have been edited while the benchmark ran."""
    text = page.read_text(encoding="utf-8")
    block = next((each for each in BLOCK.finditer(text) if each["command"] == command), None)
    if not (block and figures):
        return False
    fresh = f"{text[: block.end('start')]}\n{figures}\n\n{text[block.end() :]}"
    page.write_text(fresh, encoding="utf-8")
    return True


def main(names: list[str], root: Path = ROOT) -> None:
    blocks = [
        (page, block)
        for page in sorted(root.glob("docs/benchmarks/*.md"))
        for block in BLOCK.finditer(page.read_text(encoding="utf-8"))
    ]
    known = {block["name"] for _, block in blocks}
    if not known.issuperset(names):
        sys.exit(f"Name any of: {', '.join(sorted(known))}.")
    failed = [
        block["command"]
        for page, block in blocks
        if block["name"] in (names or known) and not measure(root, page, block["command"])
    ]
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
