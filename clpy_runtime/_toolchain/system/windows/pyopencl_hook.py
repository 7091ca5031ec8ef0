"""Tell PyOpenCL's loader about clpy-runtime. A `.pth` file imports a copy of this module.

On Windows that loader reads no folder: only the registry, which takes an administrator to change,
and a variable. So we add to the variable, just before a program imports PyOpenCL.
"""

import os
import sys

_VARIABLE = "OCL_ICD_FILENAMES"


class _Watcher:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        """It finds nothing, and so the import goes on as usual."""
        if name == "pyopencl":
            _name_library(os.path.join(os.path.dirname(__file__), "pyopencl", ".libs"))


def _name_library(folder: str) -> None:
    try:
        with open(os.path.join(folder, "clpy.icd"), encoding="utf-8") as file:
            library = os.path.normpath(file.read().strip().replace("$ORIGIN", folder))
    except OSError:  # `clpy uninstall` has removed it.
        return
    named = list(filter(None, os.environ.get(_VARIABLE, "").split(";")))
    if library not in named:
        os.environ[_VARIABLE] = ";".join([*named, library])


sys.meta_path.insert(0, _Watcher)
