"""Measures what one MPI rank holds and reads, on 1, 2 and 8 ranks of one thread.

Usage: ranks.py BOSKAGE TABLE LABEL [--ranks N ...]

BOSKAGE is a release build with the `mpi` feature, and TABLE a CSV file. The time is that of a job
of no rounds, which reads and bins. The memory is the largest rank's peak in a job that also holds
a fifth of the rows out and trains five rounds. Each is also measured on the table's first 1,000
rows, which gives the constant. Linux only.
"""

import argparse
import itertools
import os
import sys
import tempfile
from pathlib import Path

from compare import RSS_PER_MB, run

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
LOCAL = ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "127.0.0.1/8"]


def as_rank(command: list[str]) -> None:
    """Runs the command, and prints its peak megabytes and the megabytes that it read."""
    child = os.posix_spawn(command[0], command, os.environ)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    read = int(Path(f"/proc/{child}/io").read_text().split()[1])
    _, status, usage = os.wait4(child, 0)
    print("measured", usage.ru_maxrss / RSS_PER_MB, read / 1e6)
    sys.exit(os.waitstatus_to_exitcode(status))


def measure(train: list[object], ranks: int) -> tuple[float, float, float]:
    """The core-seconds, megabytes held and megabytes read of one rank."""
    launch: list[object] = [*MPIRUN, *LOCAL, "-n", ranks]
    seconds = min(run([*launch, *train, "--rounds", 0], 1)[1] for _ in range(3))
    wrapped = [sys.executable, __file__, "--as-rank", *train, "--rounds", 5, "--valid", 0.2]
    lines = map(str.split, run([*launch, *wrapped], 1)[0].splitlines())
    measured = [words for words in lines if words[:1] == ["measured"]]
    held, read = (max(float(words[at]) for words in measured) for at in (1, 2))
    # Ranks that outnumber the cores take turns on them.
    return seconds * min(ranks, os.cpu_count() or 1) / ranks, held, read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "boskage", "table", "label":
        parser.add_argument(name)
    parser.add_argument("--ranks", nargs="+", type=int, default=[1, 2, 8])
    arguments = parser.parse_args()
    with open(arguments.table) as table, tempfile.NamedTemporaryFile("w", suffix=".csv") as head:
        head.writelines(itertools.islice(table, 1001))
        head.flush()
        for ranks, path in itertools.product(arguments.ranks, [head.name, arguments.table]):
            train = [arguments.boskage, "train", path, "--label", arguments.label, "--threads", 1]
            seconds, held, read = measure(train, ranks)
            rows = "1,000 rows" if path == head.name else "all rows"
            print(f"{ranks} x {rows:10}: {seconds:.2f} s, holds {held:.0f} MB, reads {read:.0f} MB")


if __name__ == "__main__":
    as_rank(sys.argv[2:]) if sys.argv[1:2] == ["--as-rank"] else main()
