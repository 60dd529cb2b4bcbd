"""The list of functions that the survey tries."""

CASES = []


def case(*rows):
    """Each row is one item's argument, or a `Call` of several."""

    def register(function):
        CASES.append((function, [row if isinstance(row, Call) else Call(row) for row in rows]))
        return function

    return register


class Call(tuple):
    def __new__(cls, *args):
        return super().__new__(cls, args)
