"""Lets a mapped function take its items from, and leave its results in, a device's own arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kvass.library.intrinsics import message
from kvass.library.registry import inlined


class View(NamedTuple):
    model: Any
    """A read-only host array with the same type of element and number of axes."""
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def array_at(view: View, is_writeable: bool) -> Any:
    """The array that a view describes. `kvass.launch.foreign` lowers this."""


@inlined
def _items(views: tuple[View | None, ...], given: tuple[Any, ...]) -> tuple[Any, ...]:
    """In place of a device's array, the call is given its indexes."""
    if not views:
        return ()
    first = given[0] if views[0] is None else array_at(views[0], False)[given[0]]
    return (first, *_items(views[1:], given[1:]))


def reading(function: Callable[..., Any], views: tuple[View | None, ...]) -> Callable[..., Any]:
    def item(*given: Any) -> Any:
        return function(*_items(views, given))

    return item


def writing(function: Callable[..., Any], view: View) -> Callable[..., Any]:
    def item(index: int, *given: Any) -> tuple[()]:
        _store(array_at(view, True), index, function(*given))
        return ()

    return item


def _store(target: Any, index: int, result: Any) -> None:
    if target.ndim == 1:
        target[index] = result
        return
    if len(result) != target.shape[1]:
        raise ValueError(message("{} values are needed here, not {}", target.shape[1], len(result)))
    for position, part in enumerate(result):
        _store(target[index], position, part)
