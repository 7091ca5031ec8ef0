"""Arrays that touch a page which can't be read or written."""

import ctypes
import mmap
import sys

import numpy as np

_FILLER = 0xA5


def _forbid(address, size):
    place = ctypes.c_void_p(address), ctypes.c_size_t(size)
    if sys.platform == "win32":
        assert ctypes.windll.kernel32.VirtualProtect(*place, 1, ctypes.byref(ctypes.c_ulong()))
    else:
        assert ctypes.CDLL(None).mprotect(*place, 0) == 0


class Guarded:
    """`array` is a copy of `values` that ends at a guard page, or starts at one."""

    def __init__(self, values, *, at_start=False):
        page = mmap.PAGESIZE
        size = -(-values.nbytes // page) * page
        pages = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
        for guard in (pages[:page], pages[-page:]):
            _forbid(guard.ctypes.data, page)
        inside = pages[page:-page]
        halves = np.split(inside, [values.nbytes if at_start else size - values.nbytes])
        data, self._slack = halves if at_start else halves[::-1]
        self._slack[:] = _FILLER
        self.array = data.view(values.dtype).reshape(values.shape)
        self.array[...] = values

    @property
    def is_intact(self):
        """Whether the bytes between the array's other end and its other guard are as they were."""
        return bool((self._slack == _FILLER).all())
