"""Finds rows that equal the row above them, as those of rectangles and horizontal gradients do."""

from kvass import ir
from kvass.passes.prune import closure

_MOST_TESTS = 63


def row_key(pixel: ir.Function) -> ir.Function | None:
    """A function of the row that is never negative. Rows with equal keys have equal pixels.

    There is one if the row affects the pixels only through a few tests that no column affects.
    """
    *params, column = pixel.params
    if any(op.body or op.code == "call" for op in pixel.body):
        return None
    made = {op.results[0]: op for op in pixel.body if op.results}
    of_column, of_row = {column}, set(params[2:])
    for value, op in made.items():
        for dependent in (of_column, of_row):
            if not dependent.isdisjoint(op.args):
                dependent.add(value)
    stored = [op.args[1] for op in pixel.body if op.code == "store"]
    needed = closure(stored, {value: list(made[value].args) for value in of_column - {column}})
    needed &= of_row - of_column
    tests = [value for value in (*params, *made) if value in needed]
    if len(tests) > _MOST_TESTS or any(test.type is not ir.BOOL for test in tests):
        return None
    function, b = ir.define("row_key", [param.type for param in params], [ir.I64])
    copier = ir.Rewriter()
    copier.b = b
    copier.bind(params, function.params)
    copier.body([op for value, op in made.items() if value not in of_column])
    key: ir.Value = ir.constant(ir.I64, 0)
    for test in copier.new(tests):
        key = b.or_(b.shl(key, 1), b.convert(test, ir.I64))
    b.jump(function.exit, key)
    return function
