"""The library's IR is stored once, and is the same as if it were compiled."""

import shutil
from pathlib import Path

import pytest

from clpy_runtime._toolchain import generated
from clpy_runtime.compiler import ready_library
from clpy_runtime.compiler.ir.printer import format_function

NAMES = ["__clpy_sin_f32", "__clpy_log_f64", "__clpy_image_sample", "__clpy_no_such_function"]


def texts():
    ready_library._stored_texts.cache_clear()
    functions = map(ready_library.library_function.__wrapped__, NAMES)
    return [each and format_function(each) for each in functions]


@pytest.fixture(autouse=True)
def forget_afterwards():
    yield
    ready_library._stored_texts.cache_clear()


def test_stored_functions_need_no_front_end(monkeypatch):
    ready_library.ensure_file()
    monkeypatch.delattr(ready_library, "opencl_c")
    assert [each is None for each in texts()] == [False, False, False, True]


def test_a_checkout_that_cannot_be_written_gets_the_same_functions(monkeypatch, tmp_path):
    stored = texts()
    (tmp_path / "file").touch()
    monkeypatch.setattr(generated, "FOLDER", str(tmp_path / "file/folder"))
    assert texts() == stored
    assert not ready_library._stored_texts()


@pytest.mark.parametrize("path", ["language/library/math/power.cl", "ir/printer.py"])
def test_a_change_to_its_sources_renames_the_file(monkeypatch, tmp_path, path):
    before = ready_library.file_name()
    folder = Path(ready_library.__file__).parent
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(ready_library, "__file__", str(tmp_path / "ready_library.py"))
    assert ready_library.file_name() == before
    (tmp_path / path).write_text("changed")
    assert ready_library.file_name() != before
