"""The calendar's arithmetic. Day 1 is the first of January of the year 1, a Monday."""

LAST_DAY = 3_652_059
_DAYS_IN_400_YEARS = 146_097
_FROM_MARCH_OF_0 = 305
"""Years are counted from March, which puts each leap day last."""


def days_in_month(year: int, month: int) -> int:
    if month == 2:
        return 28 + (year % 4 == 0 and (year % 100 != 0 or year % 400 == 0))
    return 30 + (month + month // 8) % 2


def _days_before(year: int) -> int:
    return 365 * year + year // 4 - year // 100 + year // 400


def ordinal_of(year: int, month: int, day: int) -> int:
    in_year = (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return _days_before(year - (month < 3)) + in_year - _FROM_MARCH_OF_0


def day_of(ordinal: int) -> tuple[int, int, int]:
    if not 1 <= ordinal <= LAST_DAY:
        raise OverflowError("date value out of range")
    days = ordinal + _FROM_MARCH_OF_0
    year = days * 400 // _DAYS_IN_400_YEARS + 1
    while _days_before(year) > days:
        year -= 1
    in_year = days - _days_before(year)
    month = (5 * in_year + 2) // 153
    return year + (month >= 10), (month + 2) % 12 + 1, in_year - (153 * month + 2) // 5 + 1


def iso_week(ordinal: int) -> tuple[int, int, int]:
    """A week belongs to the year of its Thursday."""
    weekday = (ordinal - 1) % 7
    thursday = ordinal - weekday + 3
    year = day_of(thursday)[0]
    return year, (thursday - ordinal_of(year, 1, 1)) // 7 + 1, weekday + 1
