"""Plots each plane's unbiased residuals, and prints their means and widths.

Usage: plot_residuals.py RESULTS PICTURE. RESULTS is the folder of `traccc reco --states --layout run`.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd


def residuals(results: Path) -> dict[str, pd.DataFrame]:
    """Returns the two residuals of each hit in µm, by the name of its plane."""
    states = pd.read_csv(results / "track_states.csv")
    columns = ["unbiased_residual0", "unbiased_residual1"]
    planes = {str(module): 1e3 * hits[columns] for module, hits in states.groupby("geometry_id")}
    if (results / "under_test.csv").exists():
        rows = pd.read_csv(results / "under_test.csv")
        # A device that is out of place has few matches. Its nearest hits then show where it is.
        column = "is_matched" if rows["is_matched"].sum() > rows["has_hit"].sum() / 10 else "has_hit"
        planes["under test"] = 1e3 * rows[rows[column] == 1][["residual0", "residual1"]]
    else:
        counts = states["geometry_id"].value_counts()
        for module in pd.read_csv(results / "measurements.csv")["geometry_id"].unique():
            if counts.get(module, 0) < counts.max() / 10:
                print(f"plane {module} has hardly any hit on a track, and may be out of place", file=sys.stderr)
    return planes


def main(results: Path, picture: Path) -> None:
    planes = residuals(results)
    figure, grid = plt.subplots(2, len(planes), figsize=(2.6 * len(planes), 5), squeeze=False, layout="constrained")
    print(f"{'plane':>20}  axis  mean/µm  RMS/µm")
    for column, (name, table) in enumerate(planes.items()):
        grid[0, column].set_title(name, fontsize="small")
        for axis in range(2):
            values = table.iloc[:, axis]
            # The coordinate along a strip has no residual.
            if not values.any():
                continue
            print(f"{name:>20}  {axis:4}  {values.mean():7.2f}  {values.std():6.2f}")
            grid[axis, column].hist(values, bins=40, histtype="step")
            grid[axis, column].set_xlabel(f"residual in local{axis} / µm")
    figure.savefig(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
