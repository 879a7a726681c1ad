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
        planes["under test"] = 1e3 * rows[rows["is_matched"] == 1][["residual0", "residual1"]]
    return planes


def main(results: Path, picture: Path) -> None:
    planes = residuals(results)
    figure, grid = plt.subplots(2, len(planes), figsize=(2.6 * len(planes), 5), squeeze=False, layout="constrained")
    print(f"{'plane':>20}  axis  mean/µm  RMS/µm")
    for column, (name, table) in enumerate(planes.items()):
        grid[0, column].set_title(name, fontsize="small")
        for axis in range(2):
            values = table.iloc[:, axis]
            print(f"{name:>20}  {axis:4}  {values.mean():7.2f}  {values.std():6.2f}")
            grid[axis, column].hist(values, bins=40, histtype="step")
            grid[axis, column].set_xlabel(f"residual in local{axis} / µm")
    figure.savefig(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
