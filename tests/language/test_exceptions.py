import contextlib
import math

import pytest
from oracle import check, check_raises

import kvass

pytestmark = pytest.mark.usefixtures("everywhere")


class Shortfall(ValueError):
    def __init__(self, needed, *, available=0):
        super().__init__(f"needs {needed - available} more")
        self.missing = needed - available


def risky(n):
    if n == 3:
        raise Shortfall(n * 5, available=1)
    return {0: 1, 1: 0, 2: -1, 4: 4}[n] ** -1 + math.sqrt(1 - n // 2 % 2 * 2)


def test_handlers_see_what_a_callee_raised():
    def attempt(n):
        log = []
        try:
            log.append(risky(n))
        except Shortfall as error:
            log.append((error.missing, str(error), error.args))
        except (KeyError, ZeroDivisionError) as error:
            log.append((type(error).__name__, repr(error)))
        except Exception as error:
            return error
        else:
            log.append("fine")
        finally:
            log.append("done")
        return log

    found = kvass.map(attempt, range(8))
    assert list(map(repr, found)) == [repr(attempt(n)) for n in range(8)]


def test_finally_runs_on_every_way_out():
    def leave(n):
        log = []
        for i in range(4):
            try:
                try:
                    if i == n:
                        break
                    if i + 1 == n:
                        continue
                    if i + 5 == n:
                        return log
                    log.append(1 // (n - 4))
                finally:
                    log.append("inner")
            except ZeroDivisionError:
                log.append("caught")
            finally:
                log.append(i)
        return log

    check(leave, range(8))


def test_an_exception_that_is_raised_again_keeps_its_line():
    def again(n):
        try:
            return risky(n)
        except KeyError:
            raise

    error = check_raises(again, [0, 9], with_lines=False)
    assert pytest.ExceptionInfo.from_exception(error).traceback[-1].name == "risky"


def test_what_no_clause_takes_goes_on():
    def translate(n):
        try:
            return risky(n)
        except KeyError as error:
            raise LookupError(f"no {error.args[0]}") from error

    check_raises(translate, [0, 1])
    check_raises(translate, [0, 7])


def test_overflow_cannot_be_caught_since_cpython_has_none():
    def square(n):
        try:
            return n * n
        except OverflowError:
            return 0

    with pytest.raises(OverflowError):
        kvass.map(square, [2**40])


class Tracker:
    def __init__(self):
        self.log = []

    def __enter__(self):
        self.log.append("in")
        return self.log

    def __exit__(self, kind, error, traceback):
        self.log.append(kind and kind.__name__)
        return kind is KeyError


def test_with():
    def managed(n):
        with contextlib.suppress(ArithmeticError, ValueError), Tracker() as log:
            if n == 6:
                return log
            log.append(risky(n))
        return log

    check(managed, range(8))


def test_a_generator_does_not_catch_its_consumers_exception():
    def careful():
        try:
            yield 1
            yield 0
        except ZeroDivisionError:
            yield -1

    check_raises(lambda n: sum(n // d for d in careful()), range(4), with_lines=False)


def test_imports_inside_a_function():
    def area(radius):
        import math as m
        from math import pi

        return pi * m.pow(radius, 2)

    check(area, range(4))


def test_a_failing_finally_replaces_the_exception():
    def lookup(n):
        try:
            return 1 // n
        finally:
            {1: 2}[n]

    check_raises(lookup, [1, 0], with_lines=False)
