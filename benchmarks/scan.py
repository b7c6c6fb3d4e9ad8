"""Precision and recall of `scan`, by cell, on public tables with injected errors.

    python benchmarks/scan.py [--held-out] [--verbose]

Every cell that was not spoilt counts as correct, so a flag on an error that the table came with is a false one.
"""

import argparse
import random
import time
from collections import Counter

import pandas as pd
from scan_errors import merge, spoil
from scan_tables import HELD_OUT, TUNED, load

import dq_ops as dq

TRIALS = [(spoil, 0.02), (spoil, 0.1), (spoil, 0.3), (merge, 0.15), (merge, 0.5)]
BANDS = [0, 0.595, 0.795, 0.895, 1]


class Measures:
    def __init__(self, verbose):
        self.verbose = verbose
        self.clean = {}
        self.trials = []
        self.recalls = []
        self.cells = []
        self.seconds = 0

    def flagged(self, table):
        """A row for each flagged cell, with its surest problem."""
        start = time.process_time()
        scan = dq.scan(table)
        self.seconds += time.process_time() - start
        cells = scan.cells()
        cells = cells.reindex(columns=list(dict.fromkeys([*cells.columns, "confidence", "likely"])))
        return cells.sort_values("confidence", ascending=False).drop_duplicates(["row", "column"])

    def show(self, title, cells):
        if self.verbose:
            for (column, reason), some in cells.groupby(["column", "reason"]):
                values = [str(value)[:30] for value in some["value"].unique()[:4]]
                print(f"  {title}: {len(some)} in {column}, {reason}: {values}")

    def measure(self, name, repeats):
        table = load(name)
        cells = self.flagged(table)
        self.clean[name] = len(cells) / table.size
        if self.verbose:
            print(name, flush=True)
        self.show("as it came", cells)
        known = set(zip(cells["column"], cells["value"], strict=True))
        for inject, rate in TRIALS:
            for repeat in range(repeats):
                right, spoilt, truth = inject(table, rate, random.Random(f"{name} {rate} {repeat}"))
                self.trial(name, rate, right, spoilt, truth, known)

    def trial(self, name, rate, right, spoilt, truth, known):
        cells = self.flagged(spoilt)
        places = list(zip(cells["row"], cells["column"], strict=True))
        cells["true"] = pd.Series([place in truth for place in places], cells.index, bool)
        cells["right"] = [right.at[place] for place in places]
        self.cells.append(cells)
        hits = truth.keys() & places
        scores = {
            "clean flagged %": 100 * (len(places) - len(hits)) / (spoilt.size - len(truth)),
            "precision": len(hits) / max(len(places), 1),
            "recall": len(hits) / len(truth),
            "F1": 2 * len(hits) / (len(places) + len(truth)),
        }
        self.trials.append({"table": name, "rate": rate, **scores})
        for (kind, column), count in Counter((kind, column) for (_, column), kind in truth.items()).items():
            recall = sum(place[1] == column and truth[place] == kind for place in hits) / count
            self.recalls.append({"kind": kind, "recall": recall})
            if self.verbose and recall < 0.7:
                missed = [str(spoilt.at[place])[:30] for place in truth.keys() - hits if place[1] == column]
                print(f"  {rate} missed {kind} in {column}: recall {recall:.2f} of {count}, {missed[:3]}")
        is_new = [pair not in known for pair in zip(cells["column"], cells["value"], strict=True)]
        self.show(f"{rate} false", cells[~cells["true"] & pd.Series(is_new, cells.index, bool)])

    def report(self):
        trials = pd.DataFrame(self.trials)
        tables = trials.drop(columns="rate").groupby("table", sort=False).mean()
        tables.insert(0, "flagged as it came %", 100 * pd.Series(self.clean))
        tables.loc["mean"] = tables.mean()
        print(tables.round(2).to_string())
        print(trials.groupby("rate", sort=False)[["F1"]].mean().round(2).T.to_string())
        print(pd.DataFrame(self.recalls).groupby("kind")["recall"].agg(["mean", "size"]).round(2).to_string())

        cells = pd.concat(self.cells)
        bands = cells.groupby(pd.cut(cells["confidence"], BANDS), observed=True)
        print("The share of flags that are true:", bands["true"].agg(["mean", "size"]).round(2), sep="\n")
        offered = cells[cells["true"] & cells["likely"].notna()]
        print(f"A likely value for {len(offered) / cells['true'].sum():.0%} of the true flags", end=", ")
        print(f"and exactly right in {(offered['likely'] == offered['right']).mean():.0%} of those")
        print(f"{self.seconds:.1f} s of CPU in scans")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", help="by default, those that scan was tuned on")
    parser.add_argument("--held-out", action="store_true", help="the tables that it was not tuned on")
    parser.add_argument("--trials", type=int, default=1, help="at each rate")
    parser.add_argument("--verbose", action="store_true", help="show what is flagged and missed")
    args = parser.parse_args()
    measures = Measures(args.verbose)
    for name in args.tables or (HELD_OUT if args.held_out else TUNED):
        measures.measure(name, args.trials)
    measures.report()
