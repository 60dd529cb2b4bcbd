#!/usr/bin/env bash
# On a machine with an NVIDIA GPU: tests through CUDA and OpenCL, and runs the benchmarks.
# It needs the extras `dev`, `cuda` and `bench`, CuPy, PyTorch and compute-sanitizer.
#
#   gpu.sh [kernels] [tests] [programs]     without a name, all three
#
# `kernels` is gpu_kernels.py, and `programs` is run.py. Whatever runs after LIMIT seconds is stopped.
# PROGRAMS may name some of the programs.
set -uo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}" PYTHONUNBUFFERED=1
export KVASS_TESTS_NEED_OPENCL=1 KVASS_TESTS_NEED_CUDA=1 KVASS_TESTS_NEED_NVRTC=1 KVASS_TESTS_THOROUGH=1

in_time() {
  local left=$((${LIMIT:-160} - SECONDS))
  [ $left -gt 0 ] && timeout --signal=INT --kill-after=4 $left "$@"
}

kernels() {
  KVASS_CACHE_SIZE=0 in_time python3 benchmarks/gpu_kernels.py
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
  local log outcome=0
  log=$(mktemp)
  export -f sanitize
  in_time bash -c sanitize >"$log" 2>&1 &
  in_time python3 -m pytest -q -n auto -k "cuda or opencl" --tb=short \
    --ignore tests/test_cluster.py || outcome=1
  wait $! || outcome=1
  cat "$log"
  rm "$log"
  return $outcome
}

programs() {
  in_time python3 benchmarks/run.py --device gpu ${PROGRAMS:-}
}

status=0
[ $# -gt 0 ] || set -- kernels tests programs
for part in "$@"; do
  case $part in
    kernels | tests | programs) $part || status=1 ;;
    *) echo "gpu.sh: there is no part called $part" >&2; exit 2 ;;
  esac
  echo "$part ended after $SECONDS s"
done
exit $status
