"""Runs the manual's sample commands, and rewrites their output or checks that it still has the same shape.

A sample is a fenced block that starts with "$ mi". A line "[…]" in its output stands for lines that are left out.
Numbers and addresses differ between runs, so the parts that a sample shows are found again by their words.
"""

import argparse
import difflib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SAMPLE = re.compile(r"^```\n(\$ mi .*?)^```$", re.MULTILINE | re.DOTALL)
ADDRESS = re.compile(r"0x[0-9a-f]{8,}")
GAP = "[…]"
LEAST_LIKENESS = 0.6
SKIPPED = 77  # ctest's SKIP_RETURN_CODE


def words_of(text: str) -> list[str]:
    return re.findall(r"[A-Za-z_]{2,}", re.sub(r"0x[0-9a-f]+|[KMG]iB", "", text))


def likeness(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, words_of(first), words_of(second), autojunk=False).ratio()


def closest_line(lines: list[str], wanted: str, start: int, expected: int) -> int:
    """The index, from `start` on, of the line that is most like `wanted`; of equals, the nearest to `expected`."""
    indexes = range(min(start, len(lines) - 1), len(lines))
    return max(indexes, key=lambda index: (likeness(lines[index], wanted), -abs(index - expected)))


def excerpt(output: str, shown: str) -> str:
    """Cuts `output` down to the parts that `shown` has of an earlier run's."""
    lines = output.splitlines(keepends=True)
    # Only a whole line is a gap: a path such as g_cache[…] may end one too.
    parts = [part.splitlines() for part in re.split(f"^{re.escape(GAP)}\n", shown, flags=re.MULTILINE)]
    kept = []
    end = 0
    for number, part in enumerate(parts):
        start = end
        if part:
            start = closest_line(lines, part[0], end, end) if number > 0 else 0
            last = closest_line(lines, part[-1], start, start + len(part) - 1)
            end = last + 1 if number < len(parts) - 1 else len(lines)
        kept.append("".join(lines[start:end]))
    return (GAP + "\n").join(kept) if shown else output


class Page:
    def __init__(self, path: Path, folder: str) -> None:
        self.path = path
        self.folder = folder
        self.failures: list[str] = []
        self.changes: list[str] = []
        # A command may name an address that an earlier sample of its page printed.
        self.new_addresses: dict[str, str] = {}
        self.text = SAMPLE.sub(self.rerun_block, path.read_text())

    def rerun_block(self, block: re.Match[str]) -> str:
        entries = re.split(r"^\$ ", block[1], flags=re.MULTILINE)[1:]
        return "```\n" + "".join(self.rerun(*entry.split("\n", 1)) for entry in entries) + "```"

    def rerun(self, command: str, shown: str) -> str:
        command = ADDRESS.sub(lambda old: self.new_addresses.get(old[0], old[0]), command)
        result = subprocess.run(command, shell=True, cwd=self.folder, capture_output=True, text=True, check=False)
        # Status 1 is a rule that fails, which samples show on purpose.
        if result.returncode not in (0, 1) or not result.stdout:
            self.failures.append(f"{self.path}: `{command}` ended with status {result.returncode}:\n{result.stderr}")
            return f"$ {command}\n{shown}"
        output = excerpt(result.stdout, shown)
        if likeness(output, shown) < LEAST_LIKENESS:
            self.changes.append(f"{self.path}: `{command}` now prints something else; run scripts/samples\n{output}")
        self.new_addresses.update(zip(ADDRESS.findall(shown), ADDRESS.findall(output)))
        return f"$ {command}\n{output}"


def may_attach() -> bool:
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return os.geteuid() == 0 or not scope.exists() or int(scope.read_text()) == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change no file, and fail if a sample is out of date")
    check = parser.parse_args().check
    if not may_attach():
        print("Some samples attach to a process, which only root may do here.", file=sys.stderr)
        return SKIPPED

    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        subprocess.run([HERE / "take-snapshots"], cwd=folder, check=True)
        pages = [Page(path, folder) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]

    problems = [problem for page in pages for problem in page.failures + (page.changes if check else [])]
    if problems:
        print("\n".join(problems), file=sys.stderr)
        return 1
    if not check:
        for page in pages:
            page.path.write_text(page.text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
