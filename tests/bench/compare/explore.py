"""How long `mi explore` takes to answer each step of the page, on heaps of 5 million objects."""

import json
import os
import statistics
import subprocess
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from measuring import MI, Table
from snapshots import OBJECTS, heap_of

TARGET_MS = 200
# The amount that makes OBJECTS objects, and selectors for a large part of them and for the variable that holds them.
SHAPES = {
    "orders": (OBJECTS, "type:Order", "root:orders"),
    "list": (OBJECTS, "type:Link", "root:list"),
    "array": (OBJECTS, "type:*", "root:array"),
    "roots": (OBJECTS // 10, "type:Vertex", "root:roots"),
}


class Server:
    def __init__(self, address: str) -> None:
        self.address = address
        self.fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        self.milliseconds: dict[str, float] = {}

    def ask(self, question: str, settings: dict[str, str]) -> Any:
        with self.fetch(f"{self.address}{question}?{urllib.parse.urlencode(settings)}") as reply:
            return json.load(reply)

    def step(self, name: str, question: str, chosen: str, **settings: str) -> Any:
        """Notes the median time of three."""
        times = []
        for _ in range(3):
            self.ask("objects", {"set": "node/0"})  # the server remembers the latest set
            if question == "size":
                self.ask("objects", {"set": chosen})  # as the page does
            start = time.monotonic()
            answer = self.ask(question, {"set": chosen, **settings})
            times.append(time.monotonic() - start)
        self.milliseconds[name] = 1000 * statistics.median(times)
        return answer


@contextmanager
def server_of(snapshot: Path) -> Iterator[tuple[Server, int]]:
    """With its process id."""
    environment = {**os.environ, "XDG_CACHE_HOME": str(snapshot.parent)}
    command = [str(MI), "explore", str(snapshot), "--no-browser"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            yield Server(process.stdout.readline().strip()), process.pid
        finally:
            process.kill()


def take_steps(server: Server, many: str, variable: str) -> None:
    everything = server.step("List the whole heap", "objects", "dominators/0")
    last = str(everything["row_count"] - 1)
    smallest = server.step("Its last page", "objects", "dominators/0", **{"from": last})["rows"][0]
    server.step("Its retained size", "size", "dominators/0")
    server.step("List a row of a ranking", "objects", "types/0")
    server.step("Its exact retained size", "size", "types/0")
    server.step("List a typed type:", "objects", many)
    server.step("The retained size of that", "size", many)
    server.step("List a typed site:", "objects", "site:main")
    root = server.step("List a typed root:", "objects", variable)["rows"][0]
    server.step("Open that root", "object", f"node/{root['node']}")
    largest = f"{everything['rows'][0]['node']}"
    server.step("Open the object that retains most", "object", f"node/{largest}")
    server.step("List what it retains directly", "objects", f"below/{largest}")
    middle = server.ask("objects", {"set": many, "from": "100000"})["rows"][0]
    server.step("Open an ordinary object", "object", f"node/{middle['node']}")
    server.step("Open the object that retains least", "object", smallest["address"])


def peak_of(pid: int) -> int:
    (line,) = (line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith("VmHWM"))
    return int(line.split()[1]) * 1024


def explore() -> None:
    columns = []
    for shape, (amount, many, variable) in SHAPES.items():
        with heap_of(shape, amount) as heap:
            snapshot = heap.snapshot()[0]
            heap.process.kill()
            start = time.monotonic()
            with server_of(snapshot) as (server, pid):
                column = {"Until the address is printed": f"{time.monotonic() - start:.1f} s"}
                take_steps(server, many, variable)
                column["Peak memory"] = f"{peak_of(pid) / 2**20:.0f} MiB"
        column |= {name: f"{each:.0f} ms" for name, each in server.milliseconds.items()}
        slowest = max(server.milliseconds.values())
        columns.append(column | {f"All within {TARGET_MS} ms": "yes" if slowest <= TARGET_MS else "NO"})
    table = Table(f"mi explore, {OBJECTS:,} objects", *SHAPES)
    for name in columns[0]:
        table.row(name, *(column[name] for column in columns))
