"""Runs programs, and prints tables of what they cost."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(os.environ.get("MI_BUILD", "build")).resolve()
MI = BUILD / "bin/mi"
PROGRAMS = BUILD / "tests/bench"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    peak: int
    output: str
    private: int = 0  # the peak of the memory that the kernel cannot evict, if it was watched


@dataclass(frozen=True)
class Runner:
    """One way to run a program: bare, or under a profiler."""

    name: str
    environment: Mapping[str, str] = field(default_factory=dict)
    prefix: Command = ()


BARE = Runner("bare")
OURS = Runner("mi", {"LD_PRELOAD": str(BUILD / "lib/libmi.so")})
JEMALLOC = Runner("jemalloc", {"LD_PRELOAD": "libjemalloc.so.2"})
SAMPLING = Runner("sampling", {**JEMALLOC.environment, "MALLOC_CONF": "prof:true"})
HEAPTRACK = Runner("heaptrack", prefix=["heaptrack", "-o", "trace"])
MEMCHECK = Runner("Memcheck", prefix=["valgrind", "--quiet"])


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="mi-bench-") as directory:
        yield Path(directory)


def watch_private_memory(pid: int) -> int:
    """Returns the peak once the process has ended, and leaves it to be reaped."""
    peak = 0
    while os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        for size in re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peak = max(peak, 1024 * int(size))
        time.sleep(0.005)
    return peak


def cost(command: Command, runner: Runner = BARE, watches_memory: bool = False) -> Cost:
    """Of one run, with the processes that it waits for."""
    with scratch() as directory, (directory / "output").open("w+") as output:
        start = time.monotonic()
        process = subprocess.Popen(
            [*runner.prefix, *command],
            cwd=directory,
            env={**os.environ, **runner.environment},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        private = watch_private_memory(process.pid) if watches_memory else 0
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        output.seek(0)
        if status != 0:
            raise SystemExit(f"{command[0]} failed under {runner.name}: {output.read()[-500:]}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024, output.read(), private)


class Table:
    """Prints each row as soon as it is measured."""

    def __init__(self, title: str, *columns: str) -> None:
        print()
        self.row(title, *columns)

    def row(self, name: str, *cells: str) -> None:
        print(f"{name:<40}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"
