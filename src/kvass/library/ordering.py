"""A base for the library's classes whose comparisons all follow from one."""

from typing import Any


class Ordered:
    def order(self, other: Any) -> Any:
        """Negative, zero, positive, NaN or NotImplemented."""
        return NotImplemented

    def __eq__(self, other: Any) -> Any:
        return sign if (sign := self.order(other)) is NotImplemented else sign == 0

    def __lt__(self, other: Any) -> Any:
        return sign if (sign := self.order(other)) is NotImplemented else sign < 0

    def __le__(self, other: Any) -> Any:
        return sign if (sign := self.order(other)) is NotImplemented else sign <= 0

    def __gt__(self, other: Any) -> Any:
        return sign if (sign := self.order(other)) is NotImplemented else sign > 0

    def __ge__(self, other: Any) -> Any:
        return sign if (sign := self.order(other)) is NotImplemented else sign >= 0
