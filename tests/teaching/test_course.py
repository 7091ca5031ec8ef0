"""Each lesson runs as a notebook, prints what it shows, and has an exercise that grades itself."""

import html
import re

import jupytext
import pytest
from nbformat.v4 import new_code_cell

from tools.course_pictures import COURSE, LESSONS, pictures


def printed(cell):
    parts = (
        each.get("text") or each.get("data", {}).get("text/plain", "") for each in cell.outputs
    )
    return html.unescape("".join(parts))


def errors(cell):
    raised = [each.ename for each in cell.outputs if each.output_type == "error"]
    return raised + re.findall(r"UsageError.*|.*warning:.*", printed(cell))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_its_exercise_fails_blank_and_passes_solved(execute, lesson):
    notebook = jupytext.read(lesson)
    (solution,) = re.findall(r"```python \.noeval\n(.*?)```", lesson.read_text(), re.DOTALL)
    *_, grader = (cell for cell in notebook.cells if cell.cell_type == "code")
    notebook.cells += [new_code_cell(solution), new_code_cell(grader.source)]
    cells = execute(notebook).cells

    *others, on_blank, solved, on_solved = (cell for cell in cells if cell.cell_type == "code")
    assert [error for cell in (*others, solved) for error in errors(cell)] == []
    assert errors(on_blank) == ["AssertionError"]
    assert (errors(on_solved), printed(on_solved)) == ([], "Correct.\n")
    output, compared = "", 0
    for cell in cells:
        if cell.cell_type == "code":
            output = printed(cell)
        for shown in re.findall(r"```text\n(.*?)```", cell.source, re.DOTALL):
            assert [
                line for line in shown.splitlines() if line != "..." and line not in output
            ] == []
            compared += 1
    assert compared == lesson.read_text().count("```text")


def test_the_pictures_are_those_of_the_code():
    drawn = dict(pictures())
    assert len(drawn) == 9
    assert [path.name for path, svg in drawn.items() if path.read_text() != svg] == []


def test_every_lesson_is_listed_and_has_a_picture_and_every_link_a_target():
    index = (COURSE / "README.md").read_text()
    for page in *LESSONS, COURSE / "README.md":
        links = re.findall(r"\]\(([^)# ]+)", page.read_text())
        assert [link for link in links if not (COURSE / link).exists()] == []
        if page in LESSONS:
            assert f"({page.name})" in index and f"pictures/{page.stem}.svg" in links
