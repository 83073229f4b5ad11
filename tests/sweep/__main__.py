"""Runs the sweep, and prints each case on which we do not agree with LLVM."""

import argparse
import collections
import re
import sys
from pathlib import Path

from .families import FAMILIES, verdicts

parser = argparse.ArgumentParser(prog="sweep", description=__doc__)
parser.add_argument("family", choices=FAMILIES)
parser.add_argument("targets", nargs="+", help="such as gfx942 or gfx1100,+wavefrontsize64")
parser.add_argument("--only", default="", help="a regular expression for the names of cases")
parser.add_argument("--every", type=int, default=1)
parser.add_argument("--uniform", action="store_true")
parser.add_argument("-O", type=int, default=3, dest="opt_level")
parser.add_argument("--show", default="refused,wrong", help="of agreed, neither, refused, unjudged and wrong")
parser.add_argument("--cache", type=Path, help="a folder that keeps LLVM's results")
given = parser.parse_args()

counts = collections.Counter()
for target in given.targets:
    cpu, _, features = target.partition(",")
    cases = [case for case in FAMILIES[given.family](cpu, features) if re.search(given.only, case.name)]
    for case, word, detail in verdicts(
        given.family, cases[:: given.every], cpu, features, given.uniform, given.opt_level, given.cache
    ):
        counts[word] += 1
        if word in given.show:
            print(f"{target} {word}: {case.name}: {detail[:300]}", flush=True)
print(dict(counts))
sys.exit(counts["refused"] + counts["wrong"] > 0)
