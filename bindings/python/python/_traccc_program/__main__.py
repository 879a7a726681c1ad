"""Runs the `traccc` program."""

import sys

from . import main

sys.exit(main())
