"""The flags that `clpy launch` and the `%%kernel` cell share."""

import argparse
import ast
import math
import re
from collections.abc import Mapping
from os import PathLike

import numpy as np

from clpy_runtime.compiler.contract.abi import ArgInfo, KernelInfo
from clpy_runtime.debug.profiling.counter import WARP_SIZES
from clpy_runtime.debug.recording import Recorder
from clpy_runtime.lab._arguments import Array, declaration, pointee
from clpy_runtime.lab._launch import launch_with
from clpy_runtime.lab._run import Run

_FILLED = re.compile(r"(arange|zeros|ones|random):([1-9]\d*(?:[x,][1-9]\d*)*)(?::(\w+))?")
_FORMS = "a number, a list such as 1,2,3, FILE.npy, or arange, zeros, ones or random with :SHAPE"


def sizes(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9]\d{0,11}([,x][1-9]\d{0,11}){0,2}", text):
        raise argparse.ArgumentTypeError("expected one to three sizes, such as 16,16")
    return tuple(map(int, re.split("[,x]", text)))


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not value:
        raise argparse.ArgumentTypeError("expected NAME=VALUE, such as a=arange:64")
    return name, value


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--global", dest="size", type=sizes, required=True, metavar="X[,Y[,Z]]", help="the range")
    add("--local", dest="group", type=sizes, metavar="X[,Y[,Z]]", help="a work-group's size")
    add("--arg", type=_assignment, action="append", default=[], metavar="NAME=VALUE", help=_FORMS)
    add("--kernel", metavar="NAME", help="which kernel, if there are several")
    add("--options", default="", help="build options, as in --options='-D N=4'")
    add("--warp", type=int, choices=WARP_SIZES, default=32, help="work-items in a warp")


def launch_by_flags(
    source: str | PathLike[str],
    flags: argparse.Namespace,
    recorder: Recorder,
    variables: Mapping[str, object],
) -> Run:
    """A flag's value may name one of `variables`, and so may a parameter that has no flag."""

    def arguments_for(kernel: KernelInfo) -> dict[str, object]:
        args = {arg.name: arg for arg in kernel.args}
        given = {name: variables[name] for name in args if name in variables}
        for name, text in flags.arg:
            is_literal = name in args and text not in variables
            given[name] = _value(args[name], text) if is_literal else variables.get(text)
        return given

    where = flags.size, flags.group
    return launch_with(source, flags.kernel, flags.options, arguments_for, *where, recorder)


def _value(arg: ArgInfo, text: str) -> object:
    if text.endswith(".npy"):
        try:
            return np.load(text)
        except (EOFError, ValueError):
            raise ValueError(f"{text} is no array of numbers in NumPy's format") from None
    if match := _FILLED.fullmatch(text):
        return _filled(arg, *match.groups())
    try:
        value = ast.literal_eval(re.sub(r"(?<=[\d.])f\b", "", text) if "x" not in text else text)
    except (SyntaxError, ValueError):
        raise ValueError(f"{arg.name}={text}: expected {_FORMS}") from None
    if arg.kind == "buffer" and isinstance(value, int | float):
        hint = f"write {arg.name}=zeros:64 for 64 elements, or {arg.name}={text}, for a list of one"
        raise TypeError(f"{declaration(arg)} takes an array; {hint}")
    return value


def _filled(arg: ArgInfo, kind: str, extents: str, type_name: str | None) -> Array:
    """The shape counts the parameter's elements, which may be vectors."""
    dtype, length = pointee(arg)
    dtype = np.dtype(type_name) if type_name else dtype
    if dtype is None:
        if arg.kind == "value":
            raise TypeError(f"{declaration(arg)} takes a number, not an array")
        example = f"{arg.name}={kind}:{extents}:float32"
        raise TypeError(f"{declaration(arg)} doesn't show its scalar type; name it: {example}")
    shape = (*map(int, re.split("[x,]", extents)), *([length] if length > 1 else []))
    if kind == "arange":
        return np.arange(math.prod(shape)).astype(dtype).reshape(shape)
    if kind == "random":
        generator = np.random.default_rng(list(arg.name.encode()))  # Every run gets the same.
        return (generator.random(shape) * (1 if dtype.kind == "f" else 100)).astype(dtype)
    return np.full(shape, int(kind == "ones"), dtype)
