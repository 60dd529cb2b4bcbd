"""The functions that work on one element at a time. Those of `math` are in the front end."""

import math
import operator
from typing import Any

import numpy as np

from kvass.library.arithmetic import hypot
from kvass.library.arrays.making import ARRAY_LIKE, elementwise, scalar_class
from kvass.library.intrinsics import on_host, refuse
from kvass.library.registry import replaces


def _result_class(ufunc: Any, *classes: type) -> type:
    return type(ufunc(*(cls(1) for cls in classes)))


def _add_unary(ufunc: Any, compute: Any) -> None:
    """`compute` is given a number of the result's class, unless that is bool."""

    @replaces(ufunc)
    def apply(x: Any, /) -> Any:
        if isinstance(x, ARRAY_LIKE):
            return elementwise(apply, x)
        if isinstance(x, (complex, np.complexfloating)):
            refuse("this NumPy function takes real numbers only in compiled code", "Use the parts.")
        cls = on_host(_result_class, ufunc, type(x))
        return cls(compute(x if cls is np.bool_ else cls(x)))


def _add_binary(ufunc: Any, compute: Any) -> None:
    @replaces(ufunc)
    def apply(x: Any, y: Any, /) -> Any:
        if isinstance(x, ARRAY_LIKE) or isinstance(y, ARRAY_LIKE):
            return elementwise(apply, x, y)
        cls = on_host(_result_class, ufunc, type(x), type(y))
        return cls(compute(cls(x), cls(y)))


_ufunc: np.ufunc
for _ufunc, _compute in {
    np.radians: lambda x: x * (math.pi / 180),
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.degrees: lambda x: x * (180 / type(x)(math.pi)),
    np.rad2deg: lambda x: x * (180 / type(x)(math.pi)),
    np.sign: lambda x: x if x != x else int(x > 0) - int(x < 0),
    np.square: lambda x: x * x,
    np.negative: operator.neg,
    np.fabs: abs,
    np.isnan: math.isnan,
    np.isinf: math.isinf,
    np.isfinite: math.isfinite,
    np.logical_not: operator.not_,
}.items():
    _add_unary(_ufunc, _compute)

for _ufunc, _compute in {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.mod: operator.mod,
    np.power: operator.pow,
    np.hypot: lambda x, y: hypot(float(x), float(y)),
    np.maximum: lambda x, y: x if x >= y or x != x else y,
    np.minimum: lambda x, y: x if x <= y or x != x else y,
    np.logical_and: operator.and_,
    np.logical_or: operator.or_,
    np.logical_xor: operator.xor,
}.items():
    _add_binary(_ufunc, _compute)


def choose(condition: Any, x: Any, y: Any) -> Any:
    cls = on_host(_result_class, np.maximum, type(x), type(y))
    return cls(x) if condition else cls(y)


@replaces(np.clip)
def clip(x: Any, a_min: Any = None, a_max: Any = None) -> Any:
    if a_min is None:
        return np.minimum(x, a_max)
    return np.maximum(x, a_min) if a_max is None else np.minimum(np.maximum(x, a_min), a_max)


@replaces(np.round, np.around)
def rounded(x: Any, decimals: int = 0) -> Any:
    if isinstance(x, ARRAY_LIKE):
        return elementwise(rounded, x, decimals)
    return round(on_host(scalar_class, type(x))(x), decimals)


@replaces(np.isclose)
def is_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    if isinstance(a, ARRAY_LIKE) or isinstance(b, ARRAY_LIKE):
        return elementwise(is_close, a, b, rtol, atol)
    return np.bool_((abs(a - b * 1.0) <= atol + rtol * abs(b) and abs(b) < math.inf) or a == b)
