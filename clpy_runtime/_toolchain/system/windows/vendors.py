"""Where OpenCL loaders look for platforms, and what a registration needs of the system."""

import contextlib
import ctypes
import os
import subprocess
import sys
import winreg
from collections.abc import Sequence

LIBRARY = "clpy.dll"
LOADER = "OpenCL.dll"
PRIVATE_LOADERS = "../../pyopencl.libs/opencl*"  # It matches the copy that PyOpenCL's wheel brings.
# Every user's programs load what the registry names, so only administrators may write there.
SYSTEM_FOLDER = os.path.join(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "clpy-runtime")
CONDA_FOLDER = ""  # `site_files` serves conda's PyOpenCL as it does any other.
LOADERS_FOLDER = "$ORIGIN"  # In a registration, it stands for that file's folder.
VARIABLE = "OCL_ICD_FILENAMES"

INSTALL_LOADER = "install any graphics driver, or put Khronos's OpenCL.dll beside the program"
INSTALL_LIBPYTHON = "use a Python from python.org or conda-forge"

_KEY = r"SOFTWARE\Khronos\OpenCL\Vendors"
_HOOK = "_clpy_runtime_hook"


def libpython_name() -> str:
    return "python{}{}.dll".format(*sys.version_info[:2])


def libpython() -> str | None:
    path = os.path.join(sys.base_prefix, libpython_name())
    return path if os.path.exists(path) else None


def selection(folder: str) -> str:
    """The value of VARIABLE that leads a loader to the registration in a folder."""
    return os.path.join(folder, LIBRARY)


def selected_folders() -> list[str]:
    libraries = os.environ.get(VARIABLE, "").split(";")
    return [os.path.dirname(path) for path in libraries if os.path.basename(path) == LIBRARY]


def why_variable_is_ignored() -> str | None:
    if ctypes.WinDLL("shell32").IsUserAnAdmin():
        return f"OpenCL's loader ignores {VARIABLE} in an elevated process, as this one is"
    return None


def site_files() -> dict[str, bytes]:
    """What site-packages must hold for PyOpenCL to heed the registration in its folder."""
    with open(os.path.join(os.path.dirname(__file__), "pyopencl_hook.py"), "rb") as file:
        return {f"{_HOOK}.py": file.read(), f"{_HOOK}.pth": f"import {_HOOK}\n".encode()}


def tell_system(*, is_registered: bool) -> None:
    """Make the system's loader heed or forget the registration in SYSTEM_FOLDER."""
    with winreg.CreateKey(winreg.HKEY_LOCAL_MACHINE, _KEY) as key:
        if is_registered:
            winreg.SetValueEx(key, selection(SYSTEM_FOLDER), 0, winreg.REG_DWORD, 0)
        else:
            with contextlib.suppress(FileNotFoundError):
                winreg.DeleteValue(key, selection(SYSTEM_FOLDER))


def command_line(words: Sequence[str], *, as_administrator: bool = False) -> str:
    """What a user would type."""
    return subprocess.list2cmdline(words) + ("  (as administrator)" if as_administrator else "")


def assignment(variable: str, value: str) -> str:
    """What a user would type to set an environment variable."""
    return f'set "{variable}={value}"'
