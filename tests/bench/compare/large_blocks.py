"""What blocks of many pages cost, which must be zeroed, beside glibc's."""

import os

from measuring import BARE, JEMALLOC, OURS, PROGRAMS, Command, Table, cost, times
from recording import compare, cpu_table

BUFFERS = """
image = bytearray(os.urandom(10 << 20))
for _ in range(1000):
    copy = None
    copy = bytes(image)
film = bytearray()
for _ in range(50):
    film += image
"""
SHORT_READS = """
import time
reading, writing = os.pipe()
start = time.process_time()
for _ in range(200_000):
    os.write(writing, b"one short line")
    os.read(reading, 65536)
print((time.process_time() - start) * 5)
"""


def python(text: str) -> Command:
    return ["/usr/bin/python3", "-c", "import os" + text]


def large_blocks() -> None:
    os.environ["PYTHONMALLOC"] = "malloc"
    compare("Python: copy and grow 10 MiB buffers", python(BUFFERS), cpu_table("Large buffers: CPU time over bare"))
    runners = [BARE, OURS, JEMALLOC]
    table = Table("Large blocks", *(runner.name for runner in runners), "mi / bare", "target")
    rows: list[tuple[str, Command, str]] = [
        ("A short read into 64 KiB, in µs", python(SHORT_READS), "3x"),
        ("Untouched 14 KB blocks, in MB", [PROGRAMS / "large_blocks", "untouched"], "1.5x"),
        ("One realloc from 2 to 3 GB, in ms", [PROGRAMS / "large_blocks", "resize"], "no copy"),
        ("Growth under RLIMIT_AS, in MB", [PROGRAMS / "large_blocks", "reach"], "over 0.9x"),
    ]
    for name, command, target in rows:
        figures = [min(float(cost(command, runner).output) for _ in range(2)) for runner in runners]
        table.row(name, *(f"{figure:,.1f}" for figure in figures), times(figures[1] / max(figures[0], 0.01)), target)
