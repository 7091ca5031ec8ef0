"""Each pass alone, on IR text. The file NAME.ir has the cases of the pass NAME.

;;; What the case shows
;; lanes=8 huge=1 group_size=16,16,1       optional: fields of the schedule, variant or setting
function ...                               the last function is the subject; others are callees
;; becomes
function ...                               or just ";; stays" for both of these lines
"""

import re
from pathlib import Path

import pytest

from clpy_runtime._toolchain.llvm import LEVELS
from clpy_runtime.compiler.analysis.context import PassContext, Setting
from clpy_runtime.compiler.analysis.spin_waits import summarise
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.contract.target import target_of
from clpy_runtime.compiler.ir.parser import parse_function, parse_functions
from clpy_runtime.compiler.ir.printer import format_function
from clpy_runtime.compiler.ir.verifier import verify
from clpy_runtime.compiler.manager import PassManager
from clpy_runtime.compiler.pipeline import PASSES

FOLDER = Path(__file__).parent


def cases(name):
    """The title, the text before, and the text after, or None if it stays."""
    for case in re.split(r"^;;; ", (FOLDER / f"{name}.ir").read_text(), flags=re.MULTILINE)[1:]:
        title, _, text = case.partition("\n")
        before, verdict, after = re.split(r"^;; (becomes|stays)$", text, flags=re.MULTILINE)
        yield title, before, after if verdict == "becomes" else None


def filled(record, text):
    """`record`, with those of its fields that the text's settings name."""
    for name, value in re.findall(r"(\w+)=([\d,]+)", "".join(re.findall(r"(?m)^;; .*", text))):
        if name in record._fields:
            kind, numbers = type(getattr(record, name)), [*map(int, value.split(","))]
            record = record._replace(**{name: kind(numbers if kind is tuple else numbers[0])})
    return record


def apply(name, text, skipped=()):
    """The function's text after the pass, and whether the pass says that it changed it."""
    schedule, summaries = filled(Schedule(skipped=skipped), text), {}
    setting = Setting(filled(Variant(), text), target_of(LEVELS["avx2"]), schedule)
    setting = filled(setting, text)._replace(summaries=summaries)
    *callees, function = parse_functions(text)
    for callee in callees:
        summaries[callee.name] = summarise(PassContext(callee, setting))
    verify(function)
    manager = PassManager(verifies=True)
    context = manager.run([PASSES[name]], PassContext(function, setting))
    return format_function(context.function), name in manager.applied


ALL = [
    pytest.param(name, *texts, id=f"{name}: {title}")
    for name in PASSES
    for title, *texts in cases(name)
]


@pytest.mark.parametrize(("name", "before", "after"), ALL)
def test_case(name, before, after):
    with_pass_off, _ = apply(name, before, skipped=(name,))
    if after is None:
        assert apply(name, before) == (with_pass_off, False)
    else:
        expected = format_function(parse_function(after))
        assert apply(name, before) == (expected, True)
        assert with_pass_off != expected


@pytest.mark.parametrize("name", PASSES)
def test_every_pass_has_a_case_that_it_changes(name):
    assert any(after for _, _, after in cases(name))
