"""python -m benchmarks.speed [ROW...] [NETWORK...]

Prints a Markdown table. Without names it runs every row on every network. Needs Linux.
"""

import argparse
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

# They would hold OpenBLAS to a kernel other than the one that it picks for this processor.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports its use to its maker

from threadpoolctl import threadpool_info  # noqa: E402

from benchmarks.speed import jobs, tables, window  # noqa: E402
from benchmarks.speed.networks import NETWORKS  # noqa: E402

ROWS = {
    "training": tables.training,
    "forward": tables.forward,
    "onnxruntime": tables.onnxruntime,
    "edit": tables.edit,
    "stroke": window.stroke,
    "launch": window.launch,
    "frames": window.frames,
    "pauses": window.pauses,
    "resnet": tables.resnet,
    "memory": tables.memory,
    "wide-forward": tables.wide_forward,
    "batch-sizes": tables.batch_sizes,
    "files": jobs.files,
    "commands": jobs.commands,
}


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "torch", "onnxruntime"))
    return (
        f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f}. Python {platform.python_version()}, {versions}. "
        f"BLAS: {blas['internal_api']} {blas['version']}, kernel {blas.get('architecture')}."
    )


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(title, rows):
    """Gives the ratios. A first run is held against the peer's best, not against its first."""
    ratios, firsts = [], []
    for row in rows:
        if not ratios:
            more = (" our first run |", "--:|") if row.first else ("", "")
            print(f"\n| {title} | ours | peer | ratio | the peer at its best |{more[0]}")
            print(f"|---|--:|--:|--:|---|{more[1]}")
        ratios.append(row.theirs / row.ours)
        firsts += [row.theirs / row.first] if row.first else []
        costs = f"{figure(row.ours)} {row.unit} | {figure(row.theirs)}"
        first = f" {firsts[-1]:.2f} |" if firsts else ""
        print(f"| {row.what} | {costs} | {ratios[-1]:.2f} | {row.peer} |{first}", flush=True)
    if len(ratios) > 1:
        first = f" {geometric_mean(firsts):.2f} |" if firsts else ""
        print(f"| geometric mean | | | {geometric_mean(ratios):.2f} | |{first}")
    return ratios


def main():
    known = [*ROWS, *NETWORKS]
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(known))
    names = parser.parse_args().names
    if unknown := [name for name in names if name not in known]:
        parser.error(f"{unknown[0]} is none of: {', '.join(known)}")
    print(machine())
    for row in [name for name in names if name in ROWS] or ROWS:
        parts = ROWS[row]([name for name in names if name in NETWORKS])
        ratios = [ratio for title, rows in parts for ratio in print_table(title, rows)]
        if row == "training" and ratios:
            print(f"\nThe lowest of all is {min(ratios):.2f}.")


if __name__ == "__main__":
    main()
