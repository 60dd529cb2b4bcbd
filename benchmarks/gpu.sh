#!/usr/bin/env bash
# On a machine with a GPU: runs the tests that use OpenCL there, and then the benchmarks.
set -uo pipefail
cd "$(dirname "$0")/.."
export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}" KVASS_TESTS_NEED_OPENCL=1

status=0
python3 -m pytest -q -n auto -k opencl --tb=short || status=1
python3 benchmarks/run.py --device gpu "$@" || status=1
exit $status
