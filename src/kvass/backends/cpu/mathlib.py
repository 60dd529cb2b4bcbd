"""The platform's C maths library, and its vector version where there is one."""

import ctypes
import sys
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

_SCALAR_LIBRARY = {"win32": "ucrtbase", "darwin": "libSystem.dylib"}.get(sys.platform, "libm.so.6")

_VECTORISED = frozenset(
    "exp exp2 expm1 log log1p log2 pow erf erfc "
    "sin cos tan asin acos atan atan2 sinh cosh tanh".split()
)
"""Not log10 or cbrt: programs count on those being exact at powers of ten and at cubes."""


class Routine(NamedTuple):
    symbol: str
    lanes: int


@cache
def host_features() -> dict[str, bool]:
    return dict(llvm.get_host_cpu_features())


@cache
def routine(name: str, arity: int) -> Routine:
    """The one implementation of `name` that scalar code and lanes both call.

    The symbol is our own, so that LLVM does not know the function and cannot swap it for another.
    """
    function, lanes = getattr(ctypes.CDLL(_SCALAR_LIBRARY), name), 1
    if name in _VECTORISED and sys.platform == "linux" and host_features().get("avx2"):
        try:
            function, lanes = (
                getattr(ctypes.CDLL("libmvec.so.1"), f"_ZGVdN4{'v' * arity}_{name}"),
                4,
            )
        except (OSError, AttributeError):
            pass  # an older glibc has fewer of them
    llvm.add_symbol(f"kvass_{name}", ctypes.cast(function, ctypes.c_void_p).value)
    return Routine(f"kvass_{name}", lanes)
