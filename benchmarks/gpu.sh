#!/usr/bin/env bash
# On a machine with an NVIDIA GPU: times the kernels, and then tests through CUDA and OpenCL.
# It needs the extras `dev`, `cuda` and `bench`, CuPy, PyTorch and compute-sanitizer.
#
#   gpu.sh [kernels] [tests] [programs]     without a name, the first two
#
# Each part has a limit, in seconds. `programs` is benchmarks/run.py, on the best GPU.
set -uo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1
export KVASS_TESTS_NEED_OPENCL=1 KVASS_TESTS_NEED_CUDA=1 KVASS_TESTS_NEED_NVRTC=1

within() {
  timeout --signal=INT --kill-after=4 "$@"
}

kernels() {
  within "${KERNELS_LIMIT:-45}" python3 benchmarks/gpu_kernels.py
}

sanitize() {
  local tool program='import glob, runpy
for path in glob.glob("examples/kernels/*.py"): runpy.run_path(path, run_name="__main__")'
  for tool in memcheck racecheck synccheck; do
    echo "$tool:"
    KVASS_DEVICE=cuda compute-sanitizer --tool $tool --error-exitcode 1 python3 -c "$program" || return
  done
}

tests() {
  local limit=${TESTS_LIMIT:-115} log outcome=0
  log=$(mktemp)
  export -f sanitize
  within "$limit" bash -c sanitize >"$log" 2>&1 &
  within "$limit" python3 -m pytest -q -n auto -k "cuda or opencl" --tb=short \
    --ignore tests/test_cluster.py || outcome=1
  wait $! || outcome=1
  cat "$log"
  rm "$log"
  return $outcome
}

programs() {
  within "${PROGRAMS_LIMIT:-160}" python3 benchmarks/run.py --device gpu
}

status=0
[ $# -gt 0 ] || set -- kernels tests
for part in "$@"; do
  case $part in
    kernels | tests | programs) $part || status=1 ;;
    *) echo "gpu.sh: there is no part called $part" >&2; exit 2 ;;
  esac
  echo "$part ended after $SECONDS s"
done
exit $status
