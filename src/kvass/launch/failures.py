"""What the reason for a failure means: a lesson for the compiler, or an exception for the user."""

from collections.abc import Mapping

from kvass.errors import Error
from kvass.ir import Reason, Trace
from kvass.live.lessons import Choices, Lessons
from kvass.live.protocol import GENERATOR_RESUMED, SHARED_WRITE, TYPE_VARIED, Failure


def learn(lessons: Lessons, reason: int | None, *, is_wide: bool) -> bool:
    """Whether the program assumed too much. If so, the next one will not."""
    if reason == Reason.OVERFLOW and not is_wide:
        lessons.wide_integers = True
    elif reason == TYPE_VARIED:
        lessons.types_vary = True
    elif reason == GENERATOR_RESUMED:
        lessons.resumes_generators = True
    elif reason == SHARED_WRITE:
        lessons.sharing = Choices()
    else:
        return False
    return True


def plain_exception(reason: int, failures: Mapping[int, Failure]) -> BaseException | None:
    """None if the exception holds values, which are still on the device."""
    if reason == Reason.OVERFLOW:
        return OverflowError("this integer is outside Kvass's range, from -2**63 to 2**64 - 1")
    if reason == Reason.RECURSION:
        return RecursionError("maximum recursion depth exceeded")
    if reason not in failures:
        return Error("compiled code reached a place that it should not have; please report this")
    make = failures[reason].make
    return make() if make else None


def ending_at(trace: Trace, origin: Trace) -> Trace:
    """`origin` is where an exception began, if it has been caught on its way."""
    return trace if trace[-1:] == origin else trace + origin
