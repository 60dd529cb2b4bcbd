"""Exact integer arithmetic on two machine words, for the values that one word may not hold."""

from typing import NamedTuple

from kvass.ir import I64, U64, Builder, Value, constant


class Words(NamedTuple):
    """A 128-bit integer in two's complement. Both words are I64."""

    low: Value
    high: Value


def unsigned(b: Builder, word: Value) -> Value:
    return b.convert(word, U64)


def is_below(b: Builder, x: Value, y: Value) -> Value:
    return b.lt(unsigned(b, x), unsigned(b, y))


def is_negative(b: Builder, x: Words) -> Value:
    return b.lt(x.high, 0)


def shift_right_logically(b: Builder, word: Value, count: Value) -> Value:
    return b.convert(b.shr(unsigned(b, word), unsigned(b, count)), I64)


def select(b: Builder, test: Value, x: Words, y: Words) -> Words:
    return Words(b.select(test, x.low, y.low), b.select(test, x.high, y.high))


def add(b: Builder, x: Words, y: Words) -> Words:
    low = b.add(x.low, y.low)
    return Words(low, b.add(b.add(x.high, y.high), b.convert(is_below(b, low, x.low), I64)))


def subtract(b: Builder, x: Words, y: Words) -> Words:
    borrow = b.convert(is_below(b, x.low, y.low), I64)
    return Words(b.sub(x.low, y.low), b.sub(b.sub(x.high, y.high), borrow))


def negate_if(b: Builder, test: Value, x: Words) -> Words:
    zero = constant(I64, 0)
    return select(b, test, subtract(b, Words(zero, zero), x), x)


def magnitude(b: Builder, x: Words) -> Value:
    """As a U64, for an operand that has not overflowed."""
    return unsigned(b, b.select(is_negative(b, x), b.unary("neg", x.low), x.low))


def with_sign(b: Builder, negative: Value, size: Value) -> Words:
    return negate_if(b, negative, Words(b.convert(size, I64), constant(I64, 0)))


def compare(b: Builder, code: str, x: Words, y: Words) -> Value:
    same_high = b.eq(x.high, y.high)
    by_low = b.compute(code, same_high.type, unsigned(b, x.low), unsigned(b, y.low))
    if code == "eq":
        return b.and_(same_high, by_low)
    return b.select(same_high, by_low, b.lt(x.high, y.high))


def fits_signed(b: Builder, x: Words) -> Value:
    return b.eq(x.high, b.shr(x.low, 63))


def divide(b: Builder, x: Words, y: Words) -> tuple[Words, Words]:
    """Python's divmod."""
    sizes = magnitude(b, x), magnitude(b, y)
    quotient, left = b.compute("quotient", U64, *sizes), b.compute("remainder", U64, *sizes)
    opposed = b.xor(is_negative(b, x), is_negative(b, y))
    rounds_away = b.and_(opposed, b.ne(left, 0))
    quotient = b.add(quotient, b.convert(rounds_away, U64))
    left = b.select(rounds_away, b.sub(sizes[1], left), left)
    return with_sign(b, opposed, quotient), with_sign(b, is_negative(b, y), left)


def multiply_add_modulo(b: Builder, x: Words, y: Words, addend: Words, modulus: Words) -> Words:
    """Python's (x * y + addend) % modulus."""
    sizes, divisor = (magnitude(b, x), magnitude(b, y)), magnitude(b, modulus)
    left = _remainder_128(b, b.compute("mulhigh", U64, *sizes), b.mul(*sizes), divisor)
    product = with_sign(b, b.xor(is_negative(b, x), is_negative(b, y)), left)
    # Both remainders are smaller than the modulus, so a few steps bring their sum into range.
    negative = is_negative(b, modulus)
    if addend.low is addend.high is constant(I64, 0):
        total = product
    else:
        extra = with_sign(b, is_negative(b, addend), _remainder(b, magnitude(b, addend), divisor))
        total = add(b, product, extra)
    total, step = negate_if(b, negative, total), Words(b.convert(divisor, I64), constant(I64, 0))
    for _ in range(2):
        total = select(b, is_negative(b, total), add(b, total, step), total)
    total = select(b, compare(b, "le", step, total), subtract(b, total, step), total)
    return negate_if(b, negative, total)


def _remainder(b: Builder, x: Value, divisor: Value) -> Value:
    return b.compute("remainder", U64, x, divisor)


def _remainder_128(b: Builder, high: Value, low: Value, divisor: Value) -> Value:
    """Long division, a bit at a time, when the dividend needs its upper word."""
    with b.block(U64) as done:
        with b.when(b.eq(high, 0)):
            b.jump(done, _remainder(b, low, divisor))
        with b.loop(_remainder(b, high, divisor), constant(U64, 63)) as again:
            left, bit = again.params
            doubled = b.or_(b.shl(left, 1), b.and_(b.shr(low, bit), 1))
            too_large = b.or_(b.ne(b.shr(left, 63), 0), b.le(divisor, doubled))
            left = b.select(too_large, b.sub(doubled, divisor), doubled)
            b.jump_if(b.eq(bit, 0), done, left)
            b.repeat(again, left, b.sub(bit, 1))
    return done.params[0]
