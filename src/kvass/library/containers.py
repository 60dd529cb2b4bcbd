"""The class that holds each of the host's containers."""

from typing import Any

from kvass.library import binary, dicts, queues, sequences, sets, typed

IMPLEMENTATIONS: dict[type, Any] = {
    each.STANDS_FOR: each
    for each in (
        *(sequences.List, sequences.LongTuple, binary.Bytes, binary.ByteArray, queues.Deque),
        *(sets.Set, sets.FrozenSet, dicts.Dict, dicts.OrderedDict, dicts.Counter),
        *(dicts.DefaultDict, typed.TypedArray),
    )
}
