"""Undo `clpy install` with the same options."""

import argparse

from clpy_runtime._cli import install
from clpy_runtime.icd import registration

configure = install.configure


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.dir or registration.pyopencl_folder()
    was_registered = registration.unregister(folder)
    print(f"Removed from {folder}." if was_registered else f"It was not registered in {folder}.")
    return 0
