#!/usr/bin/env bash
# The figures of docs/performance.md: with `real` and its options those of real programs, and
# otherwise the rest. That page lists the packages. The machine must have nothing else to do.
set -euo pipefail
bin=$(realpath "${1:?usage: run.sh PYTHON_BIN_DIR WORK_DIR [real OPTION...]}")
work=$(realpath -m "${2:?usage: run.sh PYTHON_BIN_DIR WORK_DIR [real OPTION...]}")
cd "$(dirname "$0")/.."

bash benchmarks/peers.sh "$work"
"$bin/clpy" install --dir "$work/ours" >/dev/null
"$bin/python" -m compileall -q clpy_runtime
runtimes=("ours=$work/ours")
for peer in pocl intel; do
  [[ -d $work/icd/$peer ]] && runtimes+=("$peer=$work/icd/$peer")
done

if [[ ${3:-} == real ]]; then
  exec "$bin/python" -m benchmarks.real "${runtimes[@]}" --json "$work/real.json" "${@:4}"
fi

cd benchmarks
for set in workloads held_out losses big_sources; do
  "$bin/python" compare.py "${runtimes[@]}" --workloads $set.py --json "$work/$set.json"
  "$bin/python" chart.py "$work/$set.json" --svg "$work/$set.svg" >"$work/$set.md"
done
"$bin/python" peaks.py "$work/workloads.json"
"$bin/python" overhead.py "${runtimes[@]}"
"$bin/python" scaling.py
"$bin/clpy" run -- "$bin/python" growth.py
for runtime in "${runtimes[@]}"; do
  preload=
  [[ $runtime == intel=* ]] && preload=$work/intel/lib/libstdc++.so.6
  OCL_ICD_VENDORS=${runtime#*=} LD_PRELOAD=$preload clpeak
done
