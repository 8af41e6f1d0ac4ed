"""What recording costs a running program, beside other allocators and profilers."""

import os
import re
import subprocess
import time
from operator import attrgetter
from statistics import geometric_mean

from measuring import BARE, HEAPTRACK, JEMALLOC, MEMCHECK, OURS, PROGRAMS, SAMPLING
from measuring import Command, Runner, Table, cost, scratch, times

ROUNDS = 5
PEERS = [OURS, JEMALLOC, SAMPLING, HEAPTRACK]

PYTHON = """
import json
for _ in range(3):
    books = [{"title": f"book {n}", "tags": [str(n % 97), str(n % 13)], "pages": n} for n in range(100_000)]
    books = sorted(json.loads(json.dumps(books)), key=lambda book: book["tags"])
"""
LUA = """
local function grow(depth) return depth == 0 and {} or {grow(depth - 1), grow(depth - 1)} end
local kept = grow(17)
for _ = 1, 100 do grow(14) end
"""
SQL = """
CREATE TABLE visits AS SELECT value AS id, 'page ' || (value * 7919 % 50021) AS page FROM generate_series(1, 700000);
CREATE INDEX by_page ON visits(page);
SELECT count(*) FROM (SELECT page, group_concat(id) FROM visits GROUP BY page ORDER BY 2);
"""
PERL = 'for (1 .. 3) { my %seen; push @{$seen{"key" . $_ % 90001}}, "value $_" for 1 .. 700000 }'
JQ = '[range(250000) | {key: "k\\(. % 5003)", values: [., . + 1]}] | group_by(.key) | map(map(.values)) | length'
TEMPLATES = """
template <int N, int Tag> struct Sum { static constexpr long value = N + Sum<N - 1, Tag>::value; };
template <int Tag> struct Sum<0, Tag> { static constexpr long value = Tag; };
template <int Tag> constexpr long all = Sum<400, Tag>::value + all<Tag - 1>;
template <> constexpr long all<0> = 0;
long total = all<100>;
"""
EXPRESSIONS = """
import ast, random
random.seed(1)
def nested(depth):
    if depth == 0:
        return f"v{random.randrange(99)}"
    sides = random.sample([nested(depth - 1), nested(random.randrange(min(depth, 4)))], 2)
    return random.choice(["({}+{})", "f({},{})", "[{},{}]"]).format(*sides)
for _ in range(1000):
    compile(ast.parse(nested(20)), "", "exec")
"""
TREE_WALK = """
import copy, random
random.seed(1)
def tree(depth):
    sides = [tree(depth - 1), tree(random.randrange(min(depth, 4)))] if depth else []
    return random.choice([list, tuple, lambda sides: dict(enumerate(sides))])(random.sample(sides, len(sides)))
for _ in range(300):
    repr(copy.deepcopy(tree(100)))
"""
CLANG = ["clang++", "-std=c++20", "-fsyntax-only", "-include", "bits/stdc++.h", "-x", "c++", "/dev/null"]

REAL_PROGRAMS: dict[str, Command] = {
    "Python: records to JSON and back": ["/usr/bin/python3", "-c", PYTHON],
    "Lua: binary trees": ["lua5.4", "-e", LUA],
    "SQLite: insert, index and group": ["sqlite3", ":memory:", SQL],
    "Perl: a hash of lists": ["perl", "-e", PERL],
    "jq: group objects": ["jq", "-n", JQ],
    "Clang: parse libstdc++": CLANG,
}


def compare(name: str, command: Command, table: Table) -> list[float]:
    """Each runner's best CPU time over the bare program's. They take turns, so that noise hits all alike."""
    rounds = [[cost(command, runner) for runner in [BARE, *PEERS[:-1]]] for _ in range(ROUNDS)]
    bare, *others = [min(runs, key=attrgetter("cpu")) for runs in zip(*rounds)]
    ratios = [run.cpu / bare.cpu for run in [*others, cost(command, HEAPTRACK)]]
    table.row(name, *map(times, ratios), times(others[0].peak / bare.peak), f"{bare.peak / 1e6:.0f} MB")
    return ratios


def cpu_table(title: str) -> Table:
    return Table(title, *(runner.name for runner in PEERS), "mi's memory", "bare memory")


def programs() -> None:
    os.environ["PYTHONMALLOC"] = "malloc"
    table = cpu_table("CPU time over the bare program's")
    rows = [compare(name, command, table) for name, command in REAL_PROGRAMS.items()]
    table.row("Geometric mean", *(times(geometric_mean(column)) for column in zip(*rows)))


def valgrind() -> None:
    os.environ["PYTHONMALLOC"] = "malloc"
    table = Table("CPU time over the bare program's", MEMCHECK.name)
    ratios = []
    for name, command in REAL_PROGRAMS.items():
        ratios.append(cost(command, MEMCHECK).cpu / min(cost(command, BARE).cpu for _ in range(ROUNDS)))
        table.row(name, times(ratios[-1]))
    table.row("Geometric mean", times(geometric_mean(ratios)))


def recursion() -> None:
    table = cpu_table("Ever-new stacks: CPU time over bare")
    os.environ["PYTHONMALLOC"] = "malloc"
    with scratch() as directory:
        (source := directory / "deep.cpp").write_text(TEMPLATES)
        compare("Clang: templates 400 deep", ["clang++", "-std=c++17", "-fsyntax-only", source], table)
    compare("Python: walk trees 100 deep", ["/usr/bin/python3", "-c", TREE_WALK], table)
    compare("Python: compile expressions 20 deep", ["/usr/bin/python3", "-c", EXPRESSIONS], table)
    compare("Nothing but allocating, 200 deep", [PROGRAMS / "recursion", "200"], table)


def threads() -> None:
    runners = [BARE, *PEERS[:-1]]
    table = Table("CPU ns for a malloc and its free", *(runner.name for runner in runners))
    for name, mode in {"One thread": "one", "Two threads": "two", "Freed by another thread": "across"}.items():
        rounds = [[cost([PROGRAMS / "allocating", mode], runner).output for runner in runners] for _ in range(ROUNDS)]
        table.row(name, *(f"{min(map(float, figures)):.0f}" for figures in zip(*rounds)))


def redis_throughput(runner: Runner) -> list[float]:
    with scratch() as directory:
        socket = directory / "socket"
        # Debian's redis-tools has the server under another name, and starts no service.
        (directory / "redis-server").symlink_to("/usr/bin/redis-check-rdb")
        command: Command = [directory / "redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
        environment = {**os.environ, **runner.environment}
        server = subprocess.Popen(command, cwd=directory, env=environment, stdout=subprocess.DEVNULL)
        try:
            while not socket.exists() and server.poll() is None:
                time.sleep(0.01)
            load = ["-t", "set,get,lpush", "-n", "150000", "-r", "100000", "--csv"]
            report = cost(["redis-benchmark", "-s", socket, *load]).output
        finally:
            server.terminate()
            server.wait()
    return [float(figure) for figure in re.findall(r'^"[A-Z]+","([\d.]+)"', report, re.MULTILINE)]


def redis() -> None:
    runners = [OURS, SAMPLING]
    table = Table("Redis: throughput over bare", *(runner.name for runner in runners))
    rounds = [[redis_throughput(runner) for runner in [BARE, *runners]] for _ in range(ROUNDS)]
    bare, *others = [[max(figures) for figures in zip(*runs)] for runs in zip(*rounds)]
    for index, name in enumerate(["SET", "GET", "LPUSH"]):
        table.row(name, *(times(best[index] / bare[index]) for best in others))
