"""Turns a test beam's table of hits into a table of cells for `traccc reco`, on standard output.

The table needs the columns event, plane, column and row, and may have a charge. Its planes are the modules of
DETECTORS in their order there.
"""

import argparse
import csv
import sys

import pandas as pd


def read_hits(path: str) -> pd.DataFrame:
    """Reads the table of hits, or ends the program with the cause."""
    try:
        hits = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig")
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"{path}: {error}")
    hits = hits.rename(columns=lambda name: name.strip().lower()).dropna(how="all").convert_dtypes()
    if missing := {"event", "plane", "column", "row"} - set(hits.columns):
        sys.exit(f"{path}, line 1: no column `{min(missing)}`; the first line must name the columns")
    return hits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hits")
    parser.add_argument("detectors")
    parser.add_argument("--first-plane", type=int, default=0, help="the number of the first plane")
    parser.add_argument("--first-pixel", type=int, default=0, help="the number of the first column and row")
    args = parser.parse_args()

    hits = read_hits(args.hits)
    modules = dict(enumerate(pd.read_csv(args.detectors)["geometry_id"], args.first_plane))
    if unknown := set(hits["plane"]) - set(modules):
        sys.exit(f"{args.hits}: {args.detectors} has no plane {min(unknown, key=str)}; see --first-plane")
    cells = {
        "event": hits["event"],
        "geometry_id": hits["plane"].map(modules),
        "channel0": hits["column"] - args.first_pixel,
        "channel1": hits["row"] - args.first_pixel,
        "value": hits.get("charge", 1),
    }
    pd.DataFrame(cells).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main()
