"""What a launch left behind."""

from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np

from clpy_runtime.debug.checking.reporter import Tally
from clpy_runtime.debug.page import page
from clpy_runtime.debug.pictures import drawing
from clpy_runtime.debug.pictures.scene import NoPictureError, Scene
from clpy_runtime.debug.profiling import listing
from clpy_runtime.debug.recording import Recorder
from clpy_runtime.lab._arguments import Array

_COUNTS = ("sectors", "fewest_sectors", "bank_conflicts", "divergent_branches")


class Run:
    """The result of `launch`. A notebook shows it as a picture.

    outputs  each buffer after the launch, by its parameter's name
    log      the compiler's warnings
    reports  the bugs, as in the JSON of `clpy check`, and each with its `text`
    lines    the counts of each line, as in the JSON of `clpy profile`
    counts   the sectors, bank conflicts and divergent branches of all the lines together
    reads    how often each work-item read global memory; in 2D, the index is [y, x]
    writes   the same for writes. An atomic counts as both

    Without `profile`, the last four are empty.
    """

    def __init__(self, name: str, log: str, outputs: dict[str, Array], recorder: Recorder) -> None:
        self._name = name
        self._recorder = recorder
        self._reports = list(Tally(recorder.reports).reports.values())
        self._profile = profile = recorder.profile
        self.outputs = outputs
        self.log = log
        self.reports = [each.as_json() | {"text": each.text()} for each in self._reports]
        self.lines: list[dict[str, Any]] = profile.as_json()["lines"] if profile else []
        totals = profile.total.as_json() if profile else {}
        self.counts: dict[str, int] = {key: totals[key] for key in _COUNTS if key in totals}
        self.reads, self.writes = recorder.traffic()

    def html(self) -> str:
        """A self-contained page with the picture, the reports, the buffers and the profile."""
        return page(f"Kernel {self._name}", "\n".join(self._as_html(folded=False)))

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, (self._messages(), self._buffers())))

    def _repr_html_(self) -> str:
        return "\n".join(self._as_html(folded=True))

    def _messages(self) -> str:
        return "\n\n".join(filter(None, (self.log.rstrip(), *(r["text"] for r in self.reports))))

    def _buffers(self, *, whole: bool = False) -> str:
        return "\n".join(
            _listed(f"{name} = ", array, whole) for name, array in self.outputs.items()
        )

    def _scene(self) -> Scene:
        """Raises NoPictureError."""
        rows = {name: a[0].nbytes for name, a in self.outputs.items() if a.ndim > 1}
        return Scene(self._recorder, rows)

    def _as_html(self, *, folded: bool) -> Iterator[str]:
        if messages := self._messages():
            yield _preformatted(messages, "border-left: 4px solid #dc2626; padding-left: .8em")
        try:
            yield drawing.as_html(self._scene())
        except NoPictureError as reason:
            yield f"<p>There is no picture, because {escape(str(reason))}.</p>"
        yield _preformatted(self._buffers())
        if self._profile:
            yield "<details>" if folded else "<details open>"
            yield "<summary>What it would cost on a GPU</summary>"
            yield f"{listing.as_html(self._profile)}</details>"


def _listed(label: str, array: Array, whole: bool) -> str:
    is_round = array.dtype.kind == "f" and bool((array == np.floor(array)).all())
    most = array.size if whole else None
    return label + np.array2string(
        array, 100, suppress_small=is_round, prefix=label, threshold=most
    )


def _preformatted(text: str, style: str = "") -> str:
    wraps = "font-size: 13px; white-space: pre-wrap; overflow-wrap: anywhere"
    return f'<pre style="{wraps}; {style}">{escape(text)}</pre>'
