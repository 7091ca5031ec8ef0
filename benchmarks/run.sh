#!/usr/bin/env bash
# Every figure of docs/performance.md. Needs micromamba, a C compiler, Debian's ocl-icd-opencl-dev
# and clpeak, and a machine with nothing else to do.
set -euo pipefail
bin=$(realpath "${1:?usage: run.sh PYTHON_BIN_DIR WORK_DIR}")
work=$(realpath -m "${2:?usage: run.sh PYTHON_BIN_DIR WORK_DIR}")
cd "$(dirname "$0")"

bash peers.sh "$work"
"$bin/clpy" install --dir "$work/ours" >/dev/null
"$bin/python" -m compileall -q ../clpy_runtime
runtimes=("ours=$work/ours")
for peer in pocl intel; do
  [[ -d $work/icd/$peer ]] && runtimes+=("$peer=$work/icd/$peer")
done

for set in workloads held_out; do
  "$bin/python" compare.py "${runtimes[@]}" --workloads $set.py --json "$work/$set.json"
  "$bin/python" chart.py "$work/$set.json" --svg "$work/$set.svg" >"$work/$set.md"
done
"$bin/python" overhead.py "${runtimes[@]}"
"$bin/python" scaling.py
"$bin/clpy" run -- "$bin/python" growth.py
for runtime in "${runtimes[@]}"; do
  preload=
  [[ $runtime == intel=* ]] && preload=$work/intel/lib/libstdc++.so.6
  OCL_ICD_VENDORS=${runtime#*=} LD_PRELOAD=$preload clpeak
done
