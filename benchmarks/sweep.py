"""The first page of `report` as the coders, the items and the categories grow, so that a cliff shows.

python benchmarks/sweep.py [coders|items|categories|million]...

Each case is a synthetic CSV file of class labels, five for each item, read by a fresh process. The time is the
processor's, less that of the imports. On a shared machine, set OPENBLAS_NUM_THREADS=1.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import crowd, header, row, with_classes

CHILD = """
import sys, time, warnings
import gtheory as gt
warnings.simplefilter("ignore")
report = gt.report
start = time.process_time()
repr(report(sys.argv[1]))
print(time.process_time() - start, *[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])
"""
SWEEPS = {  # items, coders and categories
    "coders": [(10_000, coders, 5) for coders in (5, 20, 100, 300, 1000, 2000, 4000, 7000, 9000, 20_000)],
    "items": [(items, 50, 5) for items in (100, 300, 1000, 3000, 10_000, 30_000, 100_000)],
    "categories": [(10_000, 500, categories) for categories in (2, 5, 10, 20, 50, 100, 300, 1000)],
    "million": [(200_000, coders, 5) for coders in (5, 200, 2000, 7000, 20_000)] + [(200_000, 2000, 100)],
}


def measure(items, coders, categories):
    """The seconds and the gigabytes that one first page takes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "labels.csv"
        with_classes(crowd(items, coders, 5, text=True), categories).drop(columns="score").to_csv(path, index=False)
        done = subprocess.run([sys.executable, "-c", CHILD, path], stdout=subprocess.PIPE, check=True)
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes * 1024 / 1e9


if __name__ == "__main__":
    for name in sys.argv[1:] or SWEEPS:
        header("Items", "Coders", "Categories", "Seconds", "Times the row above", "GB")
        before = None
        for case in SWEEPS[name]:
            seconds, memory = measure(*case)
            ratio = f"{seconds / before:.2f}" if before else ""
            row(*(f"{size:,}" for size in case), f"{seconds:.2f}", ratio, f"{memory:.2f}")
            before = seconds
