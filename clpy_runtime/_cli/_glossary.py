"""What `clpy explain` says of a word: an error, an API function, a kind of report or a built-in."""

import difflib
import inspect
import re
from collections.abc import Iterator

from clpy_runtime.api._registry import ENTRY_POINTS, EntryPoint, load_extensions
from clpy_runtime.compiler.explain import builtins
from clpy_runtime.core import constants
from clpy_runtime.debug.catalogue import possible_errors
from clpy_runtime.debug.checking.reports import KINDS

load_extensions()

_NO_PLATFORM = constants.CL_PLATFORM_NOT_FOUND_KHR
_ERRORS = {
    name: code
    for name, code in vars(constants).items()
    if name.startswith("CL_")
    and code < 0
    and "_LIST_END" not in name
    and name not in ("CL_BUILD_NONE", "CL_BUILD_ERROR", "CL_BUILD_IN_PROGRESS")
} | {"CL_SUCCESS": 0}
_NAMES = {code: name for name, code in reversed(_ERRORS.items())}
_NOTES = {
    0: "The call did not fail.",
    constants.CL_OUT_OF_HOST_MEMORY: "Any call returns it if the runtime runs out of memory.",
    _NO_PLATFORM: "The ICD loader returns it from clGetPlatformIDs, when it finds no platform.\n"
    "  - `clpy run -- COMMAND` runs one program on this platform.\n"
    "  - `clpy install` registers the platform for all programs.\n"
    "  - `clpy info` says why a program doesn't see it.",
}
_CURES = {
    "out-of-bounds": "A range is often larger than its data, so guard with `if (i < n)`. Check too "
    "that the buffer's size was given in bytes, and not in elements.",
    "misaligned": "Don't cast a pointer to a wider type. Use vload4 and its relatives.",
    "read-only": "Create the buffer with CL_MEM_READ_WRITE. The flags speak of what kernels do.",
    "write-only": "Create the buffer with CL_MEM_READ_WRITE. `+=` reads as well as writes.",
    "mapped": "Call clEnqueueUnmapMemObject before the launch.",
    "race": "Within a work-group, put a barrier between the two accesses. Between groups, use an "
    "atomic or a second launch. A kernel with a race may give the right answer, and still fail on "
    "another device.",
    "barrier-divergence": "Move the barrier out of the `if`, and don't return before it.",
    "uninitialised": "Give the variable a first value, or fill the memory before it is read.",
    "failed-call": "The report has the reason. `clpy explain` also takes the error's name.",
    "leak": "Call clRelease* when you have finished with the object. Events need it too.",
}


def look_up(word: str) -> str:
    """Raises LookupError."""
    if re.fullmatch(r"-?\d{1,20}|CL_\w+", word, re.IGNORECASE):
        return "\n".join(_error(word.upper()))
    if word in ENTRY_POINTS:
        return "\n".join(_function(ENTRY_POINTS[word]))
    if (kind := word.strip("[]").replace("ized", "ised")) in KINDS:
        return "\n".join(_kind(kind))
    if word in builtins.names():
        return builtins.describe(word)
    guess = _guess(word, [*ENTRY_POINTS, *KINDS, *builtins.names()])
    raise LookupError(f"{word} is no file, error, API function, built-in or kind of report{guess}")


def _guess(word: str, words: list[str]) -> str:
    return "".join(f"; did you mean {each}?" for each in difflib.get_close_matches(word, words, 1))


def _error(word: str) -> Iterator[str]:
    code = _ERRORS.get(word) if word.startswith("CL_") else -abs(int(word))
    if code is None or code not in _NAMES:
        raise LookupError(f"{word} is not an error code of OpenCL{_guess(word, [*_ERRORS])}")
    yield f"{_NAMES[code]} ({code})"
    reasons = {
        entry: [error.reason for error in possible_errors(entry) if error.code == code]
        for entry in sorted(ENTRY_POINTS.values(), key=lambda entry: entry.name)
    }
    if code in _NOTES or not any(reasons.values()):
        yield "\n" + _NOTES.get(code, "No call of this platform returns it.")
    for entry in filter(reasons.get, reasons):
        yield "\n  - ".join([f"\n{entry.name} (OpenCL API {entry.spec})", *reasons[entry]])


def _function(entry: EntryPoint) -> Iterator[str]:
    parameters = inspect.signature(entry.function).parameters.values()
    bare = (str(each.replace(annotation=each.empty)) for each in parameters)
    yield f"{entry.name}({', '.join(bare)})"
    yield f"OpenCL API {entry.spec}, since OpenCL {entry.since}. This is its form in Python.\n"
    yield inspect.getdoc(entry.function) or ""
    errors = possible_errors(entry)
    for code in dict.fromkeys(error.code for error in errors):
        reasons = (error.reason for error in errors if error.code == code)
        yield "\n  - ".join([f"\n{_NAMES.get(code, 'An error')} ({code})", *reasons])
    yield f"\nImplemented in {entry.function.__module__.replace('.', '/')}.py"


def _kind(name: str) -> Iterator[str]:
    kind = KINDS[name]
    yield f"{name}: a kind of {kind.severity} from `clpy check --checks {kind.check}`\n"
    yield f"Rule: {kind.rule}{f' ({kind.section})' if kind.section else ''}"
    if name in _CURES:
        yield f"Cure: {_CURES[name]}"
