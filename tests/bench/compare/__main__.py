"""Prints what Memory Inspector costs. Run it through scripts/bench, on a quiet machine."""

import argparse

import debug_files
import explore
import large_blocks
import pauses
import recording
import snapshots

RECORDING = [recording.programs, recording.recursion, large_blocks.large_blocks, recording.threads, recording.redis]
USUAL = [*RECORDING, snapshots.snapshots, snapshots.attaching, explore.explore, debug_files.large_dwarf, *pauses.PARTS]
PARTS = {part.__name__: part for part in [*USUAL, recording.valgrind, snapshots.shapes, snapshots.huge]}

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all but the last three")
names = parser.parse_args().parts
if unknown := set(names) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")
for part in [PARTS[name] for name in names] or USUAL:
    part()
