"""What snapshots and questions cost, over the time that libxml2 takes merely to read as many elements."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from operator import attrgetter
from pathlib import Path

from measuring import BARE, MI, OURS, PROGRAMS, Cost, Runner, Table, cost, scratch, times

OBJECTS = 5_000_000


@cache
def reading_time() -> float:
    """The seconds that `xmllint --stream` needs for one short element for each of OBJECTS."""
    sample = OBJECTS // 5
    with scratch() as directory:
        with (directory / "plain.xml").open("w") as file:
            file.write("<all>\n")
            for number in range(sample):
                file.write(f'<o a="7f{number * 48:010x}" n="40" s="{number % 500}" r="0:{number} 8:{number // 3}"/>\n')
            file.write("</all>\n")
        best = min(cost(["xmllint", "--stream", "--noout", directory / "plain.xml"]).cpu for _ in range(3))
    return best * OBJECTS / sample


class Heap:
    """The `shapes` program."""

    def __init__(self, process: "subprocess.Popen[str]", directory: Path) -> None:
        self.process = process
        self.directory = directory

    def ask(self, line: str) -> str:
        assert self.process.stdin is not None and self.process.stdout is not None
        if line:
            print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline()

    def snapshot(self, serving_thread: int = 0) -> tuple[Path, float]:
        """The file, and the seconds from the signal until it is whole."""
        before = set(self.directory.glob("mi-*"))
        start = time.monotonic()
        os.kill(serving_thread or self.process.pid, signal.SIGUSR1)
        while not (new := set(self.directory.glob("mi-*")) - before):
            if self.process.poll() is not None or time.monotonic() - start > 1200:
                raise SystemExit("no snapshot came")
            time.sleep(0.002)
        return new.pop(), time.monotonic() - start


@contextmanager
def heap_of(shape: str, amount: int, runner: Runner = OURS) -> Iterator[Heap]:
    with scratch() as directory:
        environment = {**os.environ, **runner.environment, "MI_DIR": str(directory)}
        command = [str(PROGRAMS / "shapes"), shape, str(amount)]
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:
            heap = Heap(process, directory)
            heap.ask("")
            yield heap
            process.kill()


def question(directory: Path, *words: str | Path) -> Cost:
    """`directory` holds the cache."""
    return cost([MI, *words], Runner("mi", {"XDG_CACHE_HOME": str(directory)}), watches_memory=True)


def first_and_later(snapshot: Path) -> tuple[Cost, Cost]:
    with scratch() as cache_home:
        return question(cache_home, "top", snapshot), question(cache_home, "top", snapshot, "--by", "type")


def best_first_and_later(snapshot: Path) -> list[Cost]:
    return [min(runs, key=attrgetter("wall")) for runs in zip(*(first_and_later(snapshot) for _ in range(3)))]


def snapshots() -> None:
    table = Table(f"{OBJECTS:,} objects", "measured", "ratio", "target")
    table.row("xmllint --stream", f"{reading_time():.2f} s")
    with heap_of("orders", OBJECTS // 10) as heap:
        tenth = best_first_and_later(heap.snapshot()[0])[0]
    with heap_of("orders", OBJECTS) as heap:
        fork = sorted(float(heap.ask("fork")) for _ in range(3))[1]
        pauses, writes = [], []
        for _ in range(3):
            heap.ask("pause")
            file, seconds = heap.snapshot()
            writes.append(seconds)
            pauses.append(float(heap.ask("pause")))
        heap.process.kill()
        table.row("The pause, over a fork", f"{min(pauses):.0f} ms", times(min(pauses) / fork), "1.5x+10ms")
        table.row(
            "Signal to whole file, over xmllint", f"{min(writes):.2f} s", times(min(writes) / reading_time()), "0.6x"
        )
        table.row("The file, for each object", f"{file.stat().st_size / OBJECTS:.0f} B", "", "80 B")
        first, later = best_first_and_later(file)
        with scratch() as cache_home:
            compared = question(cache_home, "diff", *sorted(heap.directory.glob("mi-*"))[-2:])
    table.row("First question, over xmllint", f"{first.wall:.2f} s", times(first.wall / reading_time()), "0.7x")
    table.row("Its private memory, for each object", f"{first.private / OBJECTS:.0f} B", "", "32 B+64MiB")
    table.row("That of a diff", f"{compared.private / OBJECTS:.0f} B", "", "48 B+64MiB")
    table.row("A later question, over xmllint", f"{later.wall:.2f} s", times(later.wall / reading_time()), "0.1x")
    table.row("CPU time, over a tenth of the objects", f"{first.cpu:.2f} s", times(first.cpu / tenth.cpu), "15x")


def peak_of_copy(heap: Heap) -> int:
    """The most memory that the forked copy has to itself during one attach, with its page tables."""
    pid, peak = heap.process.pid, 0
    with subprocess.Popen([MI, "snapshot", "--attach", str(pid)], cwd=heap.directory, stdout=subprocess.DEVNULL) as mi:
        while mi.poll() is None:
            time.sleep(0.02)
            with suppress(OSError, IndexError):
                copy = Path("/proc", Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])
                text = (copy / "smaps_rollup").read_text() + (copy / "status").read_text()
                peak = max(peak, 1024 * sum(map(int, re.findall(r"(?:Private_Dirty|VmPTE):\s*(\d+)", text))))
    return peak


def attaching() -> None:
    """mi-scan's peak counts the pages of its window twice."""
    table = Table(f"Attaching to {OBJECTS:,} objects", "measured", "ratio", "target")
    with heap_of("orders", OBJECTS) as heap:
        preloaded = min(heap.snapshot()[1] for _ in range(3))
    table.row("Preloaded: signal to whole file", f"{preloaded:.2f} s")
    with heap_of("orders", OBJECTS, BARE) as heap:
        fork = sorted(float(heap.ask("fork")) for _ in range(3))[1]
        pauses, runs = [], []
        for _ in range(3):
            heap.ask("pause")
            runs.append(cost([MI, "snapshot", "--attach", str(heap.process.pid)], Runner("mi", {"MI_DIR": "."})))
            pauses.append(float(heap.ask("pause")))
        copy = peak_of_copy(heap)
    best = min(runs, key=attrgetter("wall"))
    table.row("Attach to whole file, over that", f"{best.wall:.2f} s", times(best.wall / preloaded), "2x")
    table.row("The pause, over a fork", f"{min(pauses):.0f} ms", times(min(pauses) / fork))
    table.row("Extra memory, for each object", f"{(best.peak + copy) / OBJECTS:.1f} B", "", "40 B")


def whole_job(name: str, shape: str, amount: int, table: Table) -> None:
    with heap_of(shape, amount) as heap, scratch() as cache_home:
        (old, seconds), (new, _) = heap.snapshot(), heap.snapshot()
        heap.process.kill()
        runs = [
            question(cache_home, "summary", new),
            question(cache_home, "summary", new),
            question(cache_home, "report", new, "-o", cache_home / "page.html"),
            question(cache_home, "diff", old, new),
        ]
    peak = max(run.private for run in runs)
    table.row(name, f"{seconds:.1f}", *(f"{run.wall:.1f}" for run in runs), f"{peak / 1e6:,.0f} MB")


def job_table(title: str) -> Table:
    return Table(title, "snapshot", "summary", "again", "report", "diff", "private")


def shapes() -> None:
    """Each at two sizes, which shows how the time grows."""
    table = job_table("Awkward shapes: seconds")
    for name, shape, amounts in [
        ("A list of {:,}", "list", (1_000_000, 10_000_000)),
        ("An array of {:,} pointers", "array", (1_000_000, 10_000_000)),
        ("{:,} objects that each point at all", "dense", (1_000, 3_162)),
        ("{:,} roots into one graph", "roots", (10_000, 100_000)),
        ("A buffer of {:,} bytes", "buffer", (400_000_000, 4_000_000_000)),
    ]:
        for amount in amounts:
            whole_job(name.format(amount), shape, amount, table)


def huge() -> None:
    """Its analysis is too large for the cache."""
    table = Table("200,000,000 objects", "seconds", "private")
    with heap_of("index", 200_000_000) as heap, scratch() as cache_home:
        (old, seconds), (new, _) = heap.snapshot(), heap.snapshot()
        heap.process.kill()
        table.row(f"A snapshot of {new.stat().st_size / 1e9:.1f} GB", f"{seconds:.0f}")
        commands: list[list[str | Path]] = [["summary", new], ["report", new, "-o", "page.html"], ["diff", old, new]]
        for words in commands:
            run = question(cache_home, *words)
            table.row(f"mi {words[0]}", f"{run.wall:.0f}", f"{run.private / 1e6:,.0f} MB")
