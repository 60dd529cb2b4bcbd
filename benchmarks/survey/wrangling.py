"""Records, parsing, text, graphs and encodings."""

import base64
import copy
import csv
import hashlib
import html
import io
import json
import math
import re
import string
import struct
import unicodedata
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import chain, groupby, zip_longest
from operator import itemgetter

from cases import Call, case

SALES = [
    {"id": 1, "region": "north", "quarter": "Q1", "customer": 7, "amount": 120.0},
    {"id": 2, "region": "south", "quarter": "Q1", "customer": 9, "amount": 75.5},
    {"id": 3, "region": "north", "quarter": "Q2", "customer": 7, "amount": 210.25},
    {"id": 4, "region": "north", "quarter": "Q1", "customer": 4, "amount": 33.0},
    {"id": 5, "region": "east", "quarter": "Q2", "customer": 9, "amount": 98.0},
]


@case(Call(SALES, "region", "quarter", "amount"), Call(SALES, "customer", "region", "amount"))
def pivot_table(rows, index, columns, values):
    totals = defaultdict(lambda: defaultdict(float))
    for row in rows:
        totals[row[index]][row[columns]] += row[values]
    headings = sorted({row[columns] for row in rows})
    return [{index: key, **{h: cells[h] for h in headings}} for key, cells in totals.items()]


@case(
    Call(SALES, [{"customer": 7, "name": "Acme"}, {"customer": 9, "name": "Bolt"}], "customer"),
    Call(SALES[:2], [{"region": "north", "rep": "Jo"}, {"region": "north", "rep": "Al"}], "region"),
)
def left_join(left, right, on):
    lookup = {}
    for row in right:
        lookup.setdefault(row[on], []).append(row)
    blank = {key: None for row in right for key in row if key != on}
    return [row | match for row in left for match in lookup.get(row[on], [blank])]


@case(Call(SALES, "region"), Call(SALES, "quarter"))
def running_totals(rows, partition):
    result = []
    for _, group in groupby(sorted(rows, key=itemgetter(partition, "id")), itemgetter(partition)):
        total = 0
        for number, row in enumerate(group, 1):
            total += row["amount"]
            result.append(dict(row, row_number=number, running=total))
    return result


@case(Call(SALES[:3], [{**SALES[0], "amount": 99.0}, *SALES[2:4]]), Call([], SALES[:1]))
def diff_snapshots(before, after):
    old = {row["id"]: row for row in before}
    new = {row["id"]: row for row in after}
    changed = {}
    for key in sorted(old.keys() & new.keys()):
        fields = {f: (old[key].get(f), v) for f, v in new[key].items() if old[key].get(f) != v}
        if fields:
            changed[key] = fields
    return {
        "added": sorted(new.keys() - old.keys()),
        "removed": sorted(old.keys() - new.keys()),
        "changed": changed,
    }


@case([1.0, None, None, 4.0, None, 10.0], [None, 2, None, 3, None])
def interpolate_missing(values):
    filled = list(values)
    last = None
    for i in range(len(filled)):
        if filled[i] is None:
            continue
        if last is not None and i - last > 1:
            step = (filled[i] - filled[last]) / (i - last)
            for j in range(last + 1, i):
                filled[j] = filled[last] + step * (j - last)
        last = i
    return filled


def coerce(text):
    text = text.strip()
    if text.lower() in {"", "na", "n/a", "null"}:
        return None
    for kind in (int, float):
        try:
            return kind(text.replace(",", ""))
        except ValueError:
            pass
    return text


@case('Name,Unit Price,Qty\n"Nut, hex",0.12,"1,200"\nWasher,N/A,40\n', "A,B\n1,x\n,2.5\n")
def load_csv(text):
    records = []
    for row in csv.DictReader(io.StringIO(text)):
        record = {key.strip().lower().replace(" ", "_"): coerce(cell) for key, cell in row.items()}
        if any(value is not None for value in record.values()):
            records.append(record)
    return records


@case(
    {"email": "pat@example.com", "age": 31, "password": "Plum-tree-42"},
    {"email": "nobody", "age": "ten", "password": "abc"},
    {},
)
def validate_signup(form):
    errors = {}
    user, at, domain = form.get("email", "").partition("@")
    if not (user and at and "." in domain):
        errors["email"] = "is not an address"
    age = form.get("age")
    if not isinstance(age, int):
        errors["age"] = f"must be a whole number, not {type(age).__name__}"
    elif age not in range(13, 121):
        errors["age"] = "is out of range"
    password = form.get("password", "")
    kinds = [string.ascii_lowercase, string.ascii_uppercase, string.digits, string.punctuation]
    if len(password) < 8 or sum(any(c in kind for c in password) for kind in kinds) < 3:
        errors["password"] = "is too weak"
    return errors


@case(
    Call({"db": {"name": "app", "pool": 5}, "debug": False}, {"db": {"pool": 20}, "debug": True}),
    Call({"tags": ["a"], "retries": 3}, {"tags": ["b"], "retries": None}),
)
def merge_settings(defaults, overrides):
    merged = copy.deepcopy(defaults)
    for key, value in overrides.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = merge_settings(merged[key], value)
        else:
            merged[key] = value
    return merged


@case(
    [("u1", "2024-03-01T09:00"), ("u2", "2024-03-01T09:05"), ("u1", "2024-03-01T09:20")],
    [("u3", "2024-03-01T23:50"), ("u3", "2024-03-02T00:10"), ("u3", "2024-03-02T08:00")],
)
def sessionise(clicks, timeout=30):
    sessions = defaultdict(list)
    for user, stamp in sorted(clicks):
        moment = datetime.fromisoformat(stamp)
        visits = sessions[user]
        if visits and moment - visits[-1][-1] <= timedelta(minutes=timeout):
            visits[-1].append(moment)
        else:
            visits.append([moment])
    return {
        user: [(len(v), (v[-1] - v[0]).total_seconds()) for v in visits]
        for user, visits in sessions.items()
    }


REQUEST = re.compile(r'"(?P<method>[A-Z]+) (?P<path>[^ ?]+)\S*" (?P<status>\d{3}) (?P<ms>\d+)ms')


@case(
    ['"GET /users/12" 200 31ms', '"GET /users/7?full=1" 500 220ms', "restarting"],
    ['"POST /orders" 201 88ms', '"GET /orders/3/items" 404 4ms'],
)
def endpoint_report(lines):
    stats = {}
    for line in lines:
        if not (m := REQUEST.search(line)):
            continue
        route = m["method"] + " " + re.sub(r"/\d+", "/:id", m["path"])
        entry = stats.setdefault(route, {"hits": 0, "errors": 0, "slowest": 0})
        entry["hits"] += 1
        entry["errors"] += m["status"].startswith("5")
        entry["slowest"] = max(entry["slowest"], int(m["ms"]))
    return stats


@case('{"kind": "a", "n": 2}\n{"kind": "b"}\nbroken\n{"kind": "a", "n": 5}', "")
def tally_json_lines(text):
    totals = Counter()
    skipped = 0
    for line in text.splitlines():
        try:
            event = json.loads(line)
            totals[event["kind"]] += event.get("n", 1)
        except (json.JSONDecodeError, KeyError):
            skipped += 1
    return json.dumps({"totals": totals, "skipped": skipped}, sort_keys=True)


@case("; demo\n[ui]\ntheme = dark\nsize=12\n\n[paths]\nout = a=b", "name = top\n[empty]")
def parse_ini(text):
    config = {"default": {}}
    section = config["default"]
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        if not line or line.startswith((";", "#")):
            continue
        if line[0] == "[" and line[-1] == "]":
            section = config.setdefault(line[1:-1], {})
        elif "=" in line:
            key, value = line.split("=", 1)
            section[key.rstrip()] = value.lstrip()
        else:
            raise ValueError(f"line {number}: cannot parse {raw!r}")
    return config


@case(Call("1-3, 7, 10-", 12), Call("-2,2,5-6", 9))
def page_selection(spec, last_page):
    pages = set()
    for part in spec.replace(" ", "").split(","):
        if "-" in part:
            low, high = part.split("-")
            pages.update(range(int(low or 1), int(high or last_page) + 1))
        else:
            pages.add(int(part))
    return sorted(p for p in pages if p <= last_page)


@case(Call(SALES, ["region", "amount"]), Call([{"k": "x", "v": None}], ["k", "v"]))
def markdown_table(rows, columns):
    cells = [columns] + [[str(row.get(c, "")) for c in columns] for row in rows]
    widths = [max(len(line[i]) for line in cells) for i in range(len(columns))]
    cells.insert(1, ["-" * w for w in widths])
    lines = []
    for line in cells:
        padded = (f"{cell:<{width}}" for cell, width in zip(line, widths, strict=True))
        lines.append("| " + " | ".join(padded) + " |")
    return "\n".join(lines)


@case(
    Call("Hi {{ user.name }}, {{count}} new", {"user": {"name": "Tom & Co"}, "count": 3}),
    Call("<b>{{ missing.key }}</b>", {}),
)
def render_template(template, context):
    def substitute(match):
        value = context
        for key in match.group(1).split("."):
            if not isinstance(value, dict) or key not in value:
                return ""
            value = value[key]
        return html.escape(str(value))

    return re.sub(r"\{\{\s*([\w.]+)\s*\}\}", substitute, template)


@case(["Crème Brûlée!", "creme brulee", "  10 Tips & Tricks "], ["???", "Año nuevo"])
def unique_slugs(titles):
    seen = Counter()
    slugs = []
    for title in titles:
        plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
        slug = re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-") or "untitled"
        seen[slug] += 1
        slugs.append(slug if seen[slug] == 1 else f"{slug}-{seen[slug]}")
    return slugs


@case(["img12.png", "img2.png", "IMG1.png", "cover.png"], ["ch10b", "ch10a", "ch9"])
def natural_order(names):
    def key(name):
        return [int(p) if p.isdigit() else p.casefold() for p in re.split(r"(\d+)", name)]

    return sorted(names, key=key)


@case("dr. jane q. public", "VAN DYKE, dick", "Cher")
def citation_name(name):
    if "," in name:
        last, rest = name.split(",", 1)
        given = rest.split()
    else:
        *given, last = name.split()
    given = [part for part in given if part.lower().rstrip(".") not in ("dr", "mr", "ms", "prof")]
    initials = " ".join(part[0].upper() + "." for part in given)
    return f"{last.title()}, {initials}" if initials else last.title()


def count_syllables(word):
    count = 0
    after_vowel = False
    for letter in word:
        if letter in "aeiouy" and not after_vowel:
            count += 1
        after_vowel = letter in "aeiouy"
    if word.endswith("e") and count > 1:
        count -= 1
    return max(count, 1)


@case("The cat sat on the mat. It was warm!", "Regulatory obligations necessitate documentation.")
def reading_ease(text):
    sentences = max(1, text.count(".") + text.count("!") + text.count("?"))
    words = [w.strip(string.punctuation).lower() for w in text.split()]
    syllables = sum(count_syllables(w) for w in words)
    score = 206.835 - 1.015 * len(words) / sentences - 84.6 * syllables / len(words)
    return round(score, 1)


@case(
    Call(["red apple pie", "green apple", "red wine and red grapes"], "red grapes"),
    Call(["to be or not to be", "let it be"], "let be"),
)
def rank_documents(documents, query):
    bags = [Counter(doc.lower().split()) for doc in documents]
    frequency = Counter(chain.from_iterable(bags))
    terms = [term for term in query.lower().split() if term in frequency]
    scores = [
        sum(bag[t] / bag.total() * math.log(len(bags) / frequency[t]) for t in terms)
        for bag in bags
    ]
    return sorted(((i, s) for i, s in enumerate(scores) if s > 0), key=itemgetter(1), reverse=True)


def trigrams(word):
    padded = f"  {word.lower()} "
    return {padded[i : i + 3] for i in range(len(padded) - 2)}


@case(Call("Philadelfia", ["Phoenix", "Philadelphia", "Delphi"]), Call("xyz", ["Boston"]))
def did_you_mean(word, choices, cutoff=0.3):
    wanted = trigrams(word)
    best, best_score = None, cutoff
    for choice in choices:
        found = trigrams(choice)
        score = len(wanted & found) / len(wanted | found)
        if score > best_score:
            best, best_score = choice, score
    return best


class Employee:
    def __init__(self, name):
        self.name = name
        self.reports = []

    def outline(self, depth=0):
        yield "  " * depth + self.name
        for report in self.reports:
            yield from report.outline(depth + 1)


@case([("Ada", None), ("Bo", "Ada"), ("Cy", "Bo"), ("Di", "Ada")], [("Eve", "Fox"), ("Fox", None)])
def org_chart(rows):
    people = {name: Employee(name) for name, _ in rows}
    heads = []
    for name, manager in rows:
        if manager is None:
            heads.append(people[name])
        else:
            people[manager].reports.append(people[name])
    return "\n".join(line for head in heads for line in head.outline())


@case({"a": ["b", "c"], "b": ["c"], "c": ["a"], "d": ["c"]}, {"x": ["y"], "y": []})
def page_rank(links, damping=0.85, iterations=30):
    n = len(links)
    rank = dict.fromkeys(links, 1 / n)
    for _ in range(iterations):
        new_rank = dict.fromkeys(links, (1 - damping) / n)
        for page, targets in links.items():
            targets = targets or list(links)
            for target in targets:
                new_rank[target] += damping * rank[page] / len(targets)
        rank = new_rank
    return rank


@case({"app": ["db", "ui"], "db": ["log"], "log": ["app"]}, {"a": ["b", "c"], "b": ["c"]})
def import_cycle(imports):
    done = set()
    trail = []

    def visit(module):
        if module in trail:
            return [*trail[trail.index(module) :], module]
        if module not in done:
            trail.append(module)
            for dependency in imports.get(module, ()):
                if loop := visit(dependency):
                    return loop
            done.add(trail.pop())
        return None

    return next(filter(None, map(visit, imports)), None)


@case(
    Call([("al", "bea"), ("bea", "cal"), ("al", "dot"), ("dot", "cal"), ("dot", "ed")], "al"),
    Call([(1, 2), (2, 3), (3, 1)], 1),
)
def suggest_friends(friendships, person):
    friends = defaultdict(set)
    for a, b in friendships:
        friends[a].add(b)
        friends[b].add(a)
    strangers = set(friends) - friends[person] - {person}
    mutual = [(other, len(friends[other] & friends[person])) for other in strangers]
    return sorted((pair for pair in mutual if pair[1]), key=lambda pair: (-pair[1], pair[0]))


@case([0, 1, -1, 300, -70000], [2**31, 127])
def encode_varints(numbers):
    out = bytearray()
    for n in numbers:
        n = n << 1 if n >= 0 else (-n << 1) - 1
        while n > 0x7F:
            out.append(n & 0x7F | 0x80)
            n >>= 7
        out.append(n)
    return bytes(out)


@case(bytes.fromhex("a5020001086603ff38"), bytes.fromhex("a501000700fa"))
def decode_sensor_packet(packet):
    magic, count = struct.unpack_from("<BH", packet)
    if magic != 0xA5:
        raise ValueError("not a sensor packet")
    readings = []
    for channel, raw in struct.iter_unpack(">Bh", packet[3 : 3 + 3 * count]):
        readings.append({"channel": channel, "celsius": raw / 100})
    return readings


@case(Call(57.64911, 10.40744, 9), Call(-33.8568, 151.2153, 6))
def geohash(latitude, longitude, length):
    alphabet = "0123456789bcdefghjkmnpqrstuvwxyz"
    bounds = [[-180.0, 180.0], [-90.0, 90.0]]
    bits = ""
    for i in range(length * 5):
        interval = bounds[i % 2]
        middle = sum(interval) / 2
        if (longitude, latitude)[i % 2] >= middle:
            bits += "1"
            interval[0] = middle
        else:
            bits += "0"
            interval[1] = middle
    return "".join(alphabet[int(bits[i : i + 5], 2)] for i in range(0, len(bits), 5))


@case(["alpha", "beta", "gamma"], ["one record"])
def merkle_root(records):
    level = [hashlib.sha256(record.encode("utf-8")).digest() for record in records]
    while len(level) > 1:
        pairs = zip_longest(level[::2], level[1::2], fillvalue=level[-1])
        level = [hashlib.sha256(a + b).digest() for a, b in pairs]
    return base64.urlsafe_b64encode(level[0]).rstrip(b"=").decode("ascii")


@case(Call("AZ10", 1, 2), Call("c3", -2, 24))
def shift_cell(reference, down, across):
    letters = reference.rstrip(string.digits)
    row = int(reference[len(letters) :]) + down
    column = 0
    for letter in letters.upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    column += across
    name = ""
    while column > 0:
        column, remainder = divmod(column - 1, 26)
        name = string.ascii_uppercase[remainder] + name
    return name + str(row)
