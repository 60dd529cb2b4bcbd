"""Where formulas and kernels are kept between runs: the cache, and the module that is in use."""

from contextvars import ContextVar

from kvass.backends.code import Binary, Shelf
from kvass.store import cache

_NOTHING = Shelf()
_front = ContextVar("front", default=_NOTHING)


class InFront:
    """Inside it, `shelf` is asked before the cache, and is given all that it lacks.

    Each run enters one, and this is quicker than a generator.
    """

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def __enter__(self) -> None:
        self._token = _front.set(self._shelf)

    def __exit__(self, *_: object) -> None:
        _front.reset(self._token)


class KeyedShelf(Shelf):
    """For what follows from `key` alone."""

    def __init__(self, *key: object) -> None:
        self._key = cache.digest(*key)
        self._cached = cache.shelf("fl", self._key)
        self.keeps = self._cached.keeps or _front.get().keeps

    def get(self, name: str) -> Binary | None:
        if found := _front.get().get(f"{self._key} {name}"):
            return found
        if found := self._cached.get(name):
            _front.get().put(f"{self._key} {name}", found)
        return found

    def put(self, name: str, binary: Binary) -> None:
        _front.get().put(f"{self._key} {name}", binary)
        self._cached.put(name, binary)
