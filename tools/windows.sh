#!/usr/bin/env bash
# Run the Windows tests under Wine, on a Debian machine with an x86-64 CPU.
#   tools/windows.sh PYTHON [PYTEST ARGUMENTS]
#   tools/windows.sh PYTHON --bench [ARGUMENTS OF benchmarks/wine.py]
# A Windows Python and a Wine prefix are made in build/windows, and a wheel of this checkout is
# built and installed there.
set -euo pipefail
cd "$(dirname "$0")/.."
host_python=$1
shift
work=${WINDOWS_DIR:-$PWD/build/windows}
python=$work/python

packages=(wine wine64 gcc gcc-mingw-w64-x86-64-win32 opencl-c-headers)
if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${packages[@]}" >/dev/null
fi

if [ ! -e "$work/ready" ] || [ pyproject.toml -nt "$work/ready" ]; then
  rm -rf "$python"
  # From 3.12 on, Python calls a function that Debian's Wine lacks.
  micromamba create --quiet --yes --platform win-64 --prefix "$python" --channel conda-forge python=3.11
  mapfile -t dependencies < <("$host_python" -c \
    'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")')
  rm -rf "$python/lib" # Windows would take it for Lib.
  "$host_python" -m pip install --quiet --target "$python/Lib/site-packages" --only-binary :all: \
    --platform win_amd64 --python-version 3.11 "${dependencies[@]}" \
    pip setuptools pyopencl pytest pytest-timeout pytest-xdist colorama mpmath
  # PyOpenCL's wheel has Khronos's loader, which also serves as the system's.
  cp "$python"/Lib/site-packages/pyopencl.libs/opencl-*.dll "$python/OpenCL.dll"
  touch "$work/ready"
fi

export WINEPREFIX=$work/prefix WINEDEBUG=-all WINEPATH="Z:$python;Z:$python/Library/bin"
export WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe=;ucrtbase=n,b;opencl=n' # NumPy needs Microsoft's ucrtbase.
mkdir -p "$WINEPREFIX"
# Wine's own processes start now, so that they don't inherit the tests' pipes.
wineserver --kill || true
wineserver --persistent
trap 'wineserver --kill' EXIT
WINEPATH='' winecfg -v win10 >"$work/wine.log" 2>&1
export WINDOWS_PYTHON=$python/python.exe
# Wine's desktop would otherwise start with a trial of `clpy info`, and keep that one's pipe open.
keep_desktop='import ctypes, time; print(ctypes.windll.user32.GetDesktopWindow()); time.sleep(1e6)'
read -r < <(: | wine "$WINDOWS_PYTHON" -u -c "$keep_desktop" 2>&1)
if [ "${1:-}" = --bench ]; then
  "$host_python" -m pytest --quiet tests/windows -k quick_demo # This installs the wheel.
  "$host_python" benchmarks/wine.py "${@:2}"
else
  "$host_python" -m pytest --timeout 3600 tests/windows "$@"
fi
