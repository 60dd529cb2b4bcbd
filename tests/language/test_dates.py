import calendar
from datetime import UTC, date, datetime, time, timedelta, timezone

import pytest
from depth import thorough
from oracle import check, check_each

import kvass

MOMENTS = [
    datetime(2024, 2, 29, 23, 59, 59, 999_999),
    datetime(2021, 1, 3),
    datetime(1900, 3, 1, 12, 5),
    datetime(1999, 12, 31, 0, 30, 7),
]
STEPS = [timedelta(0, 1, 1), timedelta(-400, 5), timedelta(hours=36), timedelta(microseconds=-5)]


def test_dates_are_arguments_keys_and_results(everywhere):
    def plan(moment, step):
        later, day = moment + step, moment.date()
        visits = {day: 1, (day - step).replace(day=1): 2}
        return later, later - moment == step, later < moment, visits, day.weekday(), step // 2

    check(plan, MOMENTS, STEPS)


def test_every_kind_of_day():
    def facts(ordinal):
        day = date.fromordinal(ordinal)
        week = day.isocalendar()
        return day, day.toordinal(), week[:2], week.weekday, calendar.monthrange(day.year, 2)

    check(facts, [*range(1, 3_652_060, 1009), *range(730_000, 730_600), 3_652_059])


@thorough
def test_durations():
    def scale(step, x):
        made = timedelta(days=x, seconds=x, microseconds=x, hours=1)
        return made, step * x, step / x, abs(step) % made, step / made, str(-step), repr(step)

    factors = [0.5, 1.5, -2.5, 0.1, 3, -2, 0, 1e-2]
    check_each(scale, [(step, x) for step in STEPS for x in factors])


@thorough
def test_writing():
    def write(moment):
        template = "%Y-%m-%d %H:%M:%S.%f %y %j %a %A %b %B %I%p %w %u %U %W %G-%V %% %F %T"
        texts = moment.strftime(template), f"{moment.date():%d/%m} {moment}", repr([moment])
        return texts, moment.isoformat(timespec="minutes"), str(moment.time())

    check(write, MOMENTS)


@thorough
def test_reading():
    def read(text):
        outcomes = []
        for template in ["%Y-%m-%d %H:%M", "%d %b %y", "%m%d%Y", "%B %d, %Y %I%p", "%Y.%j %S.%f"]:
            try:
                outcomes.append(datetime.strptime(text, template))
            except ValueError as error:
                outcomes.append(str(error))
        for parse in (date.fromisoformat, datetime.fromisoformat):
            try:
                outcomes.append(parse(text))
            except ValueError as error:
                outcomes.append(str(error))
        return outcomes

    texts = "2027-02-30|2027-01-31T09:05:07.25|5 mar 69|1112027|MAY 1, 2027 12am||0000-01-01|"
    texts += "2027-01-31 23:59|2027-1-31  9:05x|2024.366 7.05|2027-13-01|20270131|soon"
    check(read, texts.split("|"))


@thorough
def test_fixed_offsets():
    def convert(text, zone):
        moment = datetime.fromisoformat(text)
        there = datetime.fromtimestamp(1e9 - 0.25, zone)
        facts = moment == there, moment - there, moment.astimezone(UTC), moment.timestamp()
        return facts, str(there), f"{there:%z %Z}"

    texts = ["2001-09-09T01:46:39.75Z", "2027-01-01 00:30-0330", "2027-01-01T12"]
    zones = [UTC, timezone(-timedelta(hours=9, minutes=30))]
    check_each(convert, [(text, zone) for text in texts for zone in zones])


def test_limits():
    check_each(lambda day, days: day + timedelta(days), [(date.max, -1), (date.max, 1)])
    check_each(lambda hour: datetime.combine(date.min, time(hour)), [(23,), (24,)])
    with pytest.raises(kvass.CompileError, match="time zone with a name"):
        kvass.map(lambda zone: zone, [timezone(timedelta(hours=1), "CET")])
    with pytest.raises(kvass.Error, match="ISO 8601"):
        kvass.map(datetime.fromisoformat, ["2027-W01-1"])
