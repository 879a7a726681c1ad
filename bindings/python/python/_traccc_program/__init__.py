"""Starts the `traccc` program, which is part of the extension module `traccc._native`.

It loads that module without the package `traccc`, whose import of NumPy would take time and start threads.
"""

import importlib.machinery
import importlib.util
import signal
import sys


def main() -> int:
    """Runs the program with the arguments of this process, and returns its exit status."""
    package = importlib.util.find_spec("traccc")
    spec = package and importlib.machinery.PathFinder.find_spec("traccc._native", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ImportError("the package `traccc` lacks its extension module; install it again")
    native = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(native)
    # The program handles Ctrl-C itself.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(native.run_program(["traccc", *sys.argv[1:]]))
