"""Print each math built-in's worst error in ULPs, and fail if one is outside the spec's bound."""

import argparse
import math
import sys

from tools.accuracy.functions import EXACT, FUNCTIONS, TYPES, Function
from tools.accuracy.measure import Measurement, measure


def _row(function: Function, found: dict[str, Measurement]) -> str:
    def cell(type_name: str) -> str:
        if type_name not in found:
            return ""
        bound = function.bounds[type_name]
        return f"{found[type_name].error:.2f} ({'none' if bound == math.inf else bound})"

    return f"| `{function.name}` | {' | '.join(map(cell, TYPES))} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.accuracy", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FUNCTION", help="the default is all of them")
    parser.add_argument("--count", type=int, default=1_000_000, help="random arguments for each")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in FUNCTIONS]:
        parser.error(f"unknown function: {', '.join(unknown)}")

    print(f"| Function | {' | '.join(TYPES)} |\n|---|---|---|---|")
    exact, failures = [], []
    for name in options.names or FUNCTIONS:
        function = FUNCTIONS[name]
        found = {
            type_name: measure(function, type_name, options.count, options.seed)
            for type_name in function.bounds
        }
        failed = [each.worst_case for each in found.values() if not each.passed]
        failures += failed
        if function.bounds is EXACT and not failed:
            exact.append(f"`{name}`")
        else:
            print(_row(function, found), flush=True)
    if exact:
        print(f"\nExact or correctly rounded in every type: {', '.join(exact)}.")
    for failure in failures:
        print(f"out of bounds: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
