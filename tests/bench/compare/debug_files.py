"""What a question costs when the heap is small and the DWARF is large, beside GDB printing one type."""

import sys
from operator import attrgetter
from pathlib import Path

from measuring import MI, OURS, Cost, Runner, Table, cost, scratch, times

# Most of the DWARF is in this library: 275 MB, which librados2-dbg has compressed.
LIBRARY = "/usr/lib/x86_64-linux-gnu/ceph/libceph-common.so.2"
# Makes the handles of Ceph's client, connects none, and takes a snapshot of itself.
CLIENT = """
import ctypes, os, signal, sys, time
rados = ctypes.CDLL("librados.so.2")
handles = [ctypes.c_void_p() for _ in range(int(sys.argv[1]))]
assert all(rados.rados_create(ctypes.byref(handle), None) == 0 for handle in handles)
os.kill(os.getpid(), signal.SIGUSR1)
deadline = time.monotonic() + 60
while not any(name.startswith("mi-") for name in os.listdir(os.environ["MI_DIR"])):
    assert time.monotonic() < deadline, "no snapshot came"
    time.sleep(0.01)
os._exit(0)
"""


def snapshot_of_client(directory: Path, handles: int) -> Path:
    directory.mkdir()
    runner = Runner(OURS.name, {**OURS.environment, "MI_DIR": str(directory)})
    cost([sys.executable, "-c", CLIENT, str(handles)], runner)
    return next(directory.glob("mi-*"))


def one_round(old: Path, new: Path) -> dict[str, Cost]:
    with scratch() as cache:
        cached = Runner("mi", {"XDG_CACHE_HOME": str(cache)})
        return {
            "GDB prints one type": cost(["gdb", "-batch", "-ex", "ptype AsyncMessenger", LIBRARY]),
            "summary of the first snapshot": cost([MI, "summary", old], cached),
            "summary of the next snapshot": cost([MI, "summary", new], cached),
            "report of both": cost([MI, "report", old, new, "-o", "page.html"], cached),
        }


def large_dwarf() -> None:
    with scratch() as directory:
        old, new = (snapshot_of_client(directory / str(handles), handles) for handles in (1, 3))
        rounds = [one_round(old, new) for _ in range(3)]
    best = {name: min((each[name] for each in rounds), key=attrgetter("wall")) for name in rounds[0]}
    gdb, first, *_ = best.values()
    table = Table("Ceph's client library", "seconds", "CPU", "peak MB", "of GDB", "of first")
    for name, run in best.items():
        ratios = times(run.wall / gdb.wall), times(run.wall / first.wall)
        table.row(name, f"{run.wall:.2f}", f"{run.cpu:.2f}", f"{run.peak / 1e6:.0f}", *ratios)
