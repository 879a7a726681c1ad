"""Turns a test beam's table of hits into a table of cells for `traccc reco`, on standard output.

The table needs the columns event, plane, column and row, and may have a charge. Its planes are the modules of
DETECTORS in their order there.
"""

import argparse
import sys

import pandas as pd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hits")
    parser.add_argument("detectors")
    parser.add_argument("--first-plane", type=int, default=0, help="the number of the first plane")
    parser.add_argument("--first-pixel", type=int, default=0, help="the number of the first column and row")
    args = parser.parse_args()

    hits = pd.read_csv(args.hits)
    modules = dict(enumerate(pd.read_csv(args.detectors)["geometry_id"], args.first_plane))
    if unknown := set(hits["plane"]) - set(modules):
        sys.exit(f"{args.hits}: {args.detectors} has no plane {min(unknown)}; see --first-plane")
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
