#!/usr/bin/env bash
# Run tests on the oldest versions of the dependencies that pyproject.toml allows.
#   tools/oldest.sh PYTHON FOLDER [PYTEST ARGUMENTS]
set -euo pipefail
cd "$(dirname "$0")/.."
python=$1
mkdir -p "$2"
folder=$(realpath "$2")
shift 2

oldest=$("$python" -c 'from clpy_runtime.icd import DEPENDENCIES as ranges
print(*(f"{name}=={oldest}" for name, (oldest, _) in ranges.items()))')
"$python" -m pip install --quiet --upgrade --no-deps --only-binary :all: --target "$folder" $oldest
export PYTHONPATH=$folder

"$python" -m clpy_runtime._cli run -- "$python" examples/demo.py
"$python" -m tests.random_kernels 7000 16 # LLVM's versions differ in the IR that they take.
[ $# -gt 0 ] || set -- tests/frontend/test_{language,clang_dialect}.py tests/kernels/test_divergence.py
"$python" -m pytest -q "$@"
