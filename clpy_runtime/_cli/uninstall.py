"""Undo `clpy install` with the same options."""

import argparse

from clpy_runtime._cli import install
from clpy_runtime.icd import registration

configure = install.configure


def main(arguments: argparse.Namespace) -> int:
    for folder in install.chosen_folders(arguments):
        is_removed = registration.unregister(folder)
        print(f"Removed from {folder}." if is_removed else f"It was not registered in {folder}.")
    return 0
