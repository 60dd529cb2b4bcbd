"""How a pass says that a program cannot run as a grid."""

from kvass.ir import Trace


class Unfit(Exception):
    """The user's fault, at the end of `trace`."""

    def __init__(self, problem: str, remedy: str, trace: Trace) -> None:
        super().__init__(problem)
        self.problem, self.remedy, self.trace = problem, remedy, trace


def needs_heap(trace: Trace) -> Unfit:
    return Unfit(
        "this needs memory that a kernel's thread does not have: it makes a list, a string, an "
        "array or an object that changes, or it prints or draws random numbers",
        "Work on one element at a time, with tuples and thread.private_array, or use kvass.map.",
        trace,
    )
