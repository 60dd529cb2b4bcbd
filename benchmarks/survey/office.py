"""Scripts from around an office: schedules, reports, logs, money and a little analysis."""

import bisect
import calendar
import contextlib
import dataclasses
import datetime as dt
import enum
import functools
import html
import ipaddress
import itertools
import json
import logging
import math
import operator
import os.path
import re
import statistics
import string
import sys
import textwrap
import urllib.parse
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque, namedtuple
from decimal import Decimal
from difflib import SequenceMatcher
from fractions import Fraction
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from cases import Call, case

log = logging.getLogger(__name__)


@case(Call("1990-07-14", dt.date(2027, 1, 2)), Call("2000-02-29", dt.date(2027, 3, 1)))
def age_on(birthday, today):
    born = dt.datetime.strptime(birthday, "%Y-%m-%d").date()
    return today.year - born.year - ((today.month, today.day) < (born.month, born.day))


@case([dt.date(2027, 1, 4), dt.date(2027, 1, 11), dt.date(2027, 2, 3)])
def busiest_weekday(days):
    counts = Counter(calendar.day_name[day.weekday()] for day in days)
    return counts.most_common(1)[0]


@case(["2027-01-02T10:00:00Z", "2027-01-02T13:30:00+02:00"])
def longest_gap(stamps):
    moments = sorted(dt.datetime.fromisoformat(s.replace("Z", "+00:00")) for s in stamps)
    return max((b - a).total_seconds() for a, b in itertools.pairwise(moments))


@case([1_700_000_000, 1_700_003_700, 1_700_090_000])
def hits_by_hour(timestamps):
    hours = defaultdict(int)
    for ts in timestamps:
        hours[dt.datetime.fromtimestamp(ts, tz=dt.UTC).strftime("%Y-%m-%d %H:00")] += 1
    return dict(hours)


@case("1h30m", "2d 4h", "45s")
def parse_duration(text):
    units = {"d": "days", "h": "hours", "m": "minutes", "s": "seconds"}
    parts = {units[unit]: int(n) for n, unit in re.findall(r"(\d+)([dhms])", text)}
    return dt.timedelta(**parts)


@case(Call(Decimal("250000"), Decimal("0.045"), 12))
def mortgage_schedule(principal, annual_rate, months):
    rate = annual_rate / 12
    payment = (principal * rate / (1 - (1 + rate) ** -months)).quantize(Decimal("0.01"))
    rows = []
    for month in range(1, months + 1):
        interest = round(principal * rate, 2)
        principal -= payment - interest
        rows.append((month, interest, max(principal, Decimal(0))))
    return rows


@case(Call("The cat sat. Concatenate!", ["cat", "sat"]))
def highlight(text, words):
    pattern = re.compile(r"\b(" + "|".join(map(re.escape, words)) + r")\b", re.IGNORECASE)
    return pattern.sub(r"**\1**", text)


TOKENS = [("NUMBER", r"\d+(?:\.\d*)?"), ("NAME", r"[A-Za-z_]\w*"), ("OP", r"[-+*/=()]")]
SCANNER = "|".join(f"(?P<{name}>{pattern})" for name, pattern in TOKENS)
Token = namedtuple("Token", "kind text column")


@case("x = 3.5 * (y + 2)")
def tokenize(source):
    return [Token(m.lastgroup, m.group(), m.start()) for m in re.finditer(SCANNER, source)]


PASSWORD_RULES = {"upper": r"[A-Z]", "digit": r"\d", "symbol": r"[^\w\s]", "length": r".{10,}"}


@case("hunter2", "Correct-Horse-9")
def failed_rules(password):
    return [name for name, rule in PASSWORD_RULES.items() if not re.search(rule, password)]


@case("parseHTTPResponse", "already_snake")
def snake_case(name):
    name = re.sub("(.)([A-Z][a-z]+)", r"\1_\2", name)
    return re.sub("([a-z0-9])([A-Z])", r"\1_\2", name).lower()


@case("https://example.org/a/b?x=1&y=two%20words#top")
def query_of(url):
    parts = urllib.parse.urlparse(url)
    return parts.netloc, urllib.parse.parse_qs(parts.query)


@case(["a/b/report.PDF", "notes.txt", "a/c.txt"])
def by_extension(paths):
    groups = {}
    for path in paths:
        stem, extension = os.path.splitext(os.path.basename(path))
        groups.setdefault(extension.lower(), []).append(os.path.join("out", stem))
    return groups


@case(Call("10.1.2.3", "10.0.0.0/8"))
def in_network(address, network):
    return ipaddress.ip_address(address) in ipaddress.ip_network(network)


@case({"name": "Ada", "owed": 12.5})
def reminder(customer):
    template = string.Template("Dear $name, you owe $$${owed}.")
    return template.substitute(customer)


@case([["item", "qty"], ["bolts <M4>", 120], ["nuts", 8]])
def html_table(rows):
    cells = ("".join(f"<td>{html.escape(str(cell))}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


@case([["item", "qty"], ["bolts", 120], ["nuts", 8]])
def text_table(rows):
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    line = " | ".join(f"{{:<{width}}}" for width in widths)
    return "\n".join(line.format(*row) for row in rows)


@case("    First line of a long paragraph\n    that goes on for a while.")
def reflow(text):
    return textwrap.fill(textwrap.dedent(text), width=24), textwrap.shorten(text, 20)


@case(Call("Jon Smith", ["John Smith", "Joan Smythe", "Bob"]))
def best_match(name, known):
    return max(known, key=lambda other: SequenceMatcher(None, name.lower(), other.lower()).ratio())


@case({"app": ["lib", "ui"], "ui": ["lib"], "lib": []})
def build_order(dependencies):
    return list(TopologicalSorter(dependencies).static_order())


@case(Call({"colour": "red"}, {"colour": "blue", "size": 3}))
def effective_settings(given, defaults):
    return dict(ChainMap(given, defaults))


@case({"a": {"b": 1, "c": [2, {"d": None}]}})
def flatten_keys(value, prefix=""):
    if not isinstance(value, dict | list):
        return {prefix.rstrip("."): value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    flat = {}
    for key, child in children:
        flat.update(flatten_keys(child, f"{prefix}{key}."))
    return flat


class Status(enum.Enum):
    OPEN = "open"
    DONE = "done"


@dataclasses.dataclass(order=True)
class Ticket:
    due: dt.date
    title: str = dataclasses.field(compare=False)
    status: Status = dataclasses.field(default=Status.OPEN, compare=False)

    @classmethod
    def from_json(cls, text):
        raw = json.loads(text)
        return cls(dt.date.fromisoformat(raw["due"]), raw["title"], Status(raw["status"]))


@case(['{"due": "2027-03-01", "title": "Tax", "status": "open"}'])
def open_tickets(lines):
    return sorted(t for t in map(Ticket.from_json, lines) if t.status is Status.OPEN)


@case(Ticket(dt.date(2027, 1, 1), "Audit"))
def ticket_row(ticket):
    row = {field.name: getattr(ticket, field.name) for field in dataclasses.fields(ticket)}
    return json.dumps(row, default=str)


class Employee:
    def __init__(self, name, team, salary):
        self.name, self.team, self.salary = name, team, salary


@case([Employee("Ada", "ops", 50), Employee("Bo", "dev", 60), Employee("Cy", "ops", 70)])
def payroll(staff):
    ranked = sorted(staff, key=operator.attrgetter("team", "name"))
    teams = itertools.groupby(ranked, operator.attrgetter("team"))
    return {team: [dict(vars(each)) for each in members] for team, members in teams}


@case(["3", "x", "4.5", ""])
def lenient_total(cells):
    total = 0.0
    for cell in cells:
        with contextlib.suppress(ValueError):
            total += float(cell)
    return total


@case([5, -1, 7])
def checked_total(amounts):
    total = 0
    for amount in amounts:
        if amount < 0:
            log.debug("skipping %s", amount)
            continue
        total += amount
    return total


@contextlib.contextmanager
def indented(lines, title):
    lines.append(title + " {")
    yield len(lines)
    lines.append("}")


@case({"server": ["port 80", "host x"]})
def write_config(sections):
    lines = []
    for title, settings in sections.items():
        with indented(lines, title):
            lines.extend("  " + setting for setting in settings)
    return lines


@case(Call([(1, 2), (2, 3), (3, 4)], 1))
def reach(edges, start):
    sys.setrecursionlimit(10_000)
    graph = defaultdict(set)
    for a, b in edges:
        graph[a].add(b)

    def depth(node):
        return 1 + max(map(depth, graph[node]), default=0)

    return depth(start)


@functools.total_ordering
class Version:
    def __init__(self, text):
        self.parts = tuple(int(part) for part in text.split("."))

    def __eq__(self, other):
        return self.parts == other.parts

    def __lt__(self, other):
        return self.parts < other.parts


@case(Call(["1.2.10", "1.10", "0.9"], "1.2"))
def upgrades(available, installed):
    return [each for each in available if Version(each) >= Version(installed)]


class Recent(OrderedDict):
    def __init__(self, size):
        super().__init__()
        self.size = size

    def touch(self, key):
        self[key] = self.get(key, 0) + 1
        self.move_to_end(key)
        if len(self) > self.size:
            self.popitem(last=False)


@case(list("abacdab"))
def still_cached(keys):
    cache = Recent(3)
    for key in keys:
        cache.touch(key)
    return list(cache.items())


@case(Call([2.0, 4.1, 6.2, 7.9], [1, 2, 3, 4]))
def trend(sales, months):
    slope, intercept = statistics.linear_regression(months, sales)
    return slope, intercept, statistics.correlation(months, sales)


@case([12.0, 15.5, 11.0, 14.0, 90.0, 13.0])
def outliers(values):
    q1, _, q3 = statistics.quantiles(values, n=4)
    scores = statistics.NormalDist(statistics.mean(values), statistics.stdev(values))
    return [(x, scores.cdf(x)) for x in values if not q1 - 1.5 * (q3 - q1) <= x <= 2 * q3]


@case(Call({"A": 41, "B": 33, "C": 26}, 7))
def apportion(votes, seats):
    quotas = {party: Fraction(n * seats, sum(votes.values())) for party, n in votes.items()}
    result = {party: math.floor(quota) for party, quota in quotas.items()}
    left = sorted(quotas, key=lambda party: quotas[party] % 1, reverse=True)
    for party in left[: seats - sum(result.values())]:
        result[party] += 1
    return result


class Shift(NamedTuple):
    start: dt.time
    end: dt.time

    @property
    def hours(self):
        day = dt.date.min
        span = dt.datetime.combine(day, self.end) - dt.datetime.combine(day, self.start)
        return span / dt.timedelta(hours=1)


@case([Shift(dt.time(9), dt.time(17, 30)), Shift(dt.time(8, 15), dt.time(12))])
def timesheet(shifts):
    return "%-8s %5.2f h" % ("total", sum(shift.hours for shift in shifts))  # noqa: UP031


@case(Call([0.5, 1.0, 1.2, 3.0, 3.1], 2, 1.0))
def rate_limited(times, limit, window):
    recent, refused = deque(), []
    for now in times:
        while recent and recent[0] <= now - window:
            recent.popleft()
        (refused if len(recent) >= limit else recent).append(now)
    return refused, bisect.bisect(times, 2)


@case(np.array([[1.0, 200.0], [2.0, 180.0], [4.0, 260.0]]))
def standardise(table):
    centred = table - table.mean(axis=0)
    return centred / np.where(table.std(axis=0) == 0, 1, table.std(axis=0))


@case(Call(np.array([3.0, 4.0, 6.0, 5.0, 9.0]), 3))
def smoothed_drawdown(prices, window):
    smooth = np.convolve(prices, np.ones(window) / window, mode="valid")
    peak = np.maximum.accumulate(prices)
    return smooth, float(((peak - prices) / peak).max())


@case(np.array([1.0, 2.5, 2.7, 4.0, 9.0]))
def histogram_of(values):
    counts, edges = np.histogram(values, bins=4)
    return dict(zip(edges[:-1].round(2).tolist(), counts.tolist(), strict=True))


@case(Call(np.array([1.0, 2.0, 3.0, 4.0]), np.array([2.1, 3.9, 6.2, 8.1])))
def least_squares(x, y):
    design = np.column_stack([np.ones_like(x), x])
    return np.linalg.solve(design.T @ design, design.T @ y)


@case(np.array([[0, 1, 0], [0, 1, 0], [0, 1, 0]]))
def life_step(grid):
    padded = np.pad(grid, 1)
    shifts = itertools.product((0, 1, 2), repeat=2)
    neighbours = sum(padded[i : i + 3, j : j + 3] for i, j in shifts) - grid
    return ((neighbours == 3) | (grid.astype(bool) & (neighbours == 2))).astype(int)


@case(Call(np.array([0, 1, 1, 2, 1]), np.array([0, 1, 2, 2, 1])))
def confusion(actual, predicted):
    matrix = np.zeros((3, 3), dtype=int)
    np.add.at(matrix, (actual, predicted), 1)
    return matrix, np.diag(matrix).sum() / matrix.sum()


@case(np.array([[0.0, 0.0], [0.1, 0.2], [5.0, 5.0], [5.5, 4.5]]))
def two_means(points):
    centres = points[[0, -1]].copy()
    for _ in range(5):
        distances = np.linalg.norm(points[:, np.newaxis] - centres, axis=2)
        labels = distances.argmin(axis=1)
        centres = np.array([points[labels == k].mean(axis=0) for k in range(2)])
    return labels, centres
