"""The code of a kernel whose items write to objects that they share."""

from functools import cached_property

from kvass import backends, ir
from kvass.backends.base import Kernel
from kvass.interpreter import compiling
from kvass.passes import races
from kvass.python import kernel, records


class Sharing:
    """Made from a kernel that has been optimised."""

    def __init__(self, source: kernel.Kernel) -> None:
        item, replay, log = source.spec.function, source.replay.function, source.world.log
        layouts = source.written_layouts()
        by_items, by_replay = (
            {
                field
                for field in races.stored_fields(function)
                if field.layout in layouts and not records.is_bookkeeping(field)
            }
            for function in (item, replay)
        )
        fields = by_items | by_replay
        self.grain = min((field.type.size for field in fields), default=8)
        self.item = races.watch(item, fields, grain=self.grain, is_contested=bool(by_items))
        self._replay = races.watch(replay, fields, grain=self.grain, is_contested=False)
        self.candidates, self.waiting = log.candidates, log.waiting
        self.only_logs_last = not any(
            op.code == "alloc" and op.attr.lasting and op.attr is not log.entries.layout
            for op in ir.reachable_ops([item])
        )
        """Whether the room that a wave's items have taken is free again after the replay."""

    @cached_property
    def replay(self) -> Kernel:
        """It is one long thread, so it runs on the host whatever the device."""
        with compiling():
            return backends.resolve("cpu").build(self._replay)
