"""The pauses that grow with something other than the native heap: with threads, and with a JVM's objects."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from measuring import BUILD, MI, Command, Table, cost, scratch, times
from snapshots import OBJECTS, Heap, heap_of

THREADS = 2_000


def stall(heap: Heap, serving_thread: int) -> float:
    """The kernel gives a signal that is sent to a thread's id to that thread, which then serves the snapshot."""
    heap.ask("pause")
    heap.snapshot(serving_thread)
    # The file can be whole before the last thread has resumed.
    time.sleep(0.3)
    return float(heap.ask("pause"))


def many_threads() -> None:
    table = Table(f"The pause with {THREADS:,} threads", "measured", "fork", "ratio", "target")
    for method, shape in [("ptrace", "threads"), ("A signal", "filtered")]:
        with heap_of(shape, THREADS) as heap:
            time.sleep(0.3)
            fork = sorted(float(heap.ask("fork")) for _ in range(3))[1]
            main = heap.process.pid
            clock_watcher = int(os.listdir(f"/proc/{main}/task")[-1])
            for name, server, target in [("a busy thread", main, "50 ms"), ("the serving thread", clock_watcher, "")]:
                best = min(stall(heap, server) for _ in range(3))
                table.row(f"{method}: {name}", f"{best:.0f} ms", f"{fork:.0f} ms", times(best / fork), target)


def java_stall(jvm: Heap, command: Command) -> float:
    """The seconds for which Java stands still during a command that leaves one file."""
    jvm.ask("pause")
    cost(command)
    time.sleep(0.2)
    for file in jvm.directory.iterdir():
        file.unlink()
    return int(jvm.ask("pause").split()[0]) / 1000


def java() -> None:
    """With the default collector. tests/bench/java has the others, and the memory."""
    table = Table(f"A JVM's pause, {OBJECTS:,} objects", "measured", "ratio", "target")
    if shutil.which("jcmd") is None or not (BUILD / "lib/libmi-jvm.so").exists():
        table.row("No JDK was found")
        return
    with scratch() as directory:
        options = ["-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch", "-cp", str(BUILD / "tests/programs/java")]
        command: list[str | Path] = [MI, "run", "--dir", directory, "--", "java", *options, "JavaHeap", str(OBJECTS)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            jvm, pid = Heap(process, directory), str(process.pid)
            jvm.ask("")
            dump = min(java_stall(jvm, ["jcmd", pid, "GC.heap_dump", directory / "dump.hprof"]) for _ in range(3))
            table.row("jcmd GC.heap_dump", f"{dump:.2f} s")
            for name in ["The first snapshot", "The second"]:
                pause = java_stall(jvm, [MI, "snapshot", pid])
                table.row(f"{name}, over that", f"{pause:.2f} s", times(pause / dump), "2x")


PARTS = [many_threads, java]
