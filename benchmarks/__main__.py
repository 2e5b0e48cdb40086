"""Measures taxond and its peers side by side, and prints Markdown. See docs/benchmarks.md.

The data folder has one folder a set, each with train.jsonl.gz and test.jsonl.gz, and modern-html.tar.xz.
"""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

SECTIONS = ("accuracy", "behaviour", "library", "stream", "operations", "width", "scale", "papers", "soak")

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "tests"))
parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
arguments = parser.parse_args()
for section in arguments.sections or SECTIONS:
    if section not in SECTIONS:
        parser.error(f"there is no section {section}")
    print(f"\n## {section}\n", flush=True)
    import_module(f"benchmarks.{section}").main(arguments.data)
