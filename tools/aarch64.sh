#!/usr/bin/env bash
# Run tests on AArch64, under qemu-user, on a Debian machine of another architecture.
#   tools/aarch64.sh PYTHON [PYTEST ARGUMENTS]
# Debian's arm64 packages and the wheels are unpacked into build/aarch64. Nothing is installed.
set -euo pipefail
cd "$(dirname "$0")/.."
host_python=$1
shift
work=${AARCH64_DIR:-$PWD/build/aarch64}
root=$work/root

if [ ! -x "$work/bin/python" ]; then
  mkdir -p "$work"/{lists,archives}/partial "$work/bin" "$root"
  : >"$work/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work"
    -o Debug::NoLocking=1)
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends \
    python3 libpython3-dev libstdc++6 clinfo ocl-icd-libopencl1
  for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done

  version=$(basename "$(readlink "$root/usr/bin/python3")" | sed s/python//)
  "$host_python" -m pip install --quiet --target "$work/packages" --only-binary :all: \
    --python-version "$version" --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    'llvmlite>=0.45,<0.51' 'pycparser>=3.0,<3.13' numpy pyopencl pytest pytest-timeout hypothesis mpmath

  # A virtual environment whose python is a script, so that tests can start more of it.
  mkdir -p "$work/lib/python$version/site-packages"
  printf '%s\n' "$work/packages" "$PWD" >"$work/lib/python$version/site-packages/paths.pth"
  echo "home = $root/usr/bin" >"$work/pyvenv.cfg"
  printf '#!/bin/sh\nexec qemu-aarch64 -cpu neoverse-n1 -L "%s" -0 "$0" "%s" "$@"\n' \
    "$root" "$root/usr/bin/python3" >"$work/bin/python"
  chmod +x "$work/bin/python"
fi

"$work/bin/python" -m clpy_runtime._cli run -- qemu-aarch64 -cpu neoverse-n1 -L "$root" "$root/usr/bin/clinfo" |
  grep -E 'Platform Name|Device Name|size multiple'
"$work/bin/python" -m clpy_runtime._cli run -- "$work/bin/python" examples/demo.py
[ $# -gt 0 ] || set -- tests/engine tests/kernels
"$work/bin/python" -m pytest -q -p no:cacheprovider "$@"
