"""Run a program in gdb, with its kernels built for stepping.

In gdb, `help clpy` lists our commands. Start with `clpy break LINE X,Y,Z`, and then `run`.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from clpy_runtime import debug
from clpy_runtime._cli.run import add_command_argument, run_command
from clpy_runtime._toolchain.system import libraries

# After an exec, a second `run` would start the interpreter and not the script.
_RUN_ENV_AGAIN = r'python gdb.execute("define hook-run\nfile env\nend")'


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="run the checks too, and stop at the first report"
    )
    parser.add_argument(
        "--ex",
        action="append",
        default=[],
        metavar="COMMAND",
        help="a command for gdb to start with; may be repeated",
    )
    parser.add_argument("--batch", action="store_true", help="leave gdb after those commands")
    add_command_argument(parser)


def main(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not libraries.CAN_BE_DEBUGGED:
        raise OSError("stepping through kernels needs Linux")
    if not command:
        print("clpy: name a command, as in `clpy debug -- ./program`", file=sys.stderr)
        return 2
    if not (program := shutil.which(command[0])):
        print(f"clpy: can't run {command[0]}: there is no such program", file=sys.stderr)
        return 127
    first = ["set breakpoint pending on", "set print thread-events off"]
    with open(program, "rb") as file:
        if file.read(2) == b"#!":  # gdb can't start a script, but it follows an exec.
            command = ["env", *command]
            first.append(_RUN_ENV_AGAIN)

    # On one thread the work-groups run in order, and no other stops while you step.
    variables = {"_CLPY_DEBUG": "1", "CLPY_THREADS": os.environ.get("CLPY_THREADS", "1")}
    if arguments.check:
        variables["CLPY_CHECK"] = os.environ.get("CLPY_CHECK") or "all"
        first.append("clpy report")
    words = ["gdb", "-q", "-x", str(Path(debug.__file__).with_name("gdb_commands.py"))]
    words += [word for each in first + arguments.ex for word in ("-ex", each)]
    return run_command([*words, *["-batch"] * arguments.batch, "--args", *command], variables)
