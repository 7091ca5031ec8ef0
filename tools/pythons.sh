#!/usr/bin/env bash
# Install the wheel into Debian's Python, conda-forge's 3.11 to 3.14, and one that has no libpython.
#   tools/pythons.sh PYTHON FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."
python=$1
mkdir -p "$2"
folder=$(realpath "$2")

create() {
  [ -x "$folder/$1/bin/python" ] ||
    micromamba create --quiet --yes --prefix "$folder/$1" --channel conda-forge "python=$2"
}
for version in 3.11 3.12 3.13 3.14; do create "$version" "$version"; done
# conda's interpreter is linked statically, and only programs that embed it use this library.
create static 3.13
rm -f "$folder"/static/lib/libpython3*

PYTHONS=$(echo "$folder"/*/bin/python) "$python" -m pytest tests/install/test_pip.py
