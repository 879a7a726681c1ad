"""Fixtures for testing the installed package. $TRACCC is the path of the program that it is compared with."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def program():
    def run(*arguments):
        subprocess.run([os.environ.get("TRACCC", ROOT / "target/debug/traccc"), *arguments], check=True)

    return run


@pytest.fixture(scope="session")
def events(program, tmp_path_factory):
    """Returns a folder of three events, as plain CSV."""
    folder = tmp_path_factory.mktemp("events")
    program("convert", ROOT / "data/ttbar_small", folder / "all.raw")
    program("convert", folder / "all.raw", folder / "cells")
    return folder / "cells"
