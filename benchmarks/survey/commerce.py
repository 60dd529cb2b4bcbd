"""Business rules, finance and scheduling."""

import bisect
import calendar
import heapq
import math
import random
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from enum import Enum
from fractions import Fraction
from itertools import accumulate, combinations, cycle
from typing import NamedTuple

import numpy as np
from cases import Call, case

TAX_BANDS = [(12_000, 0.0), (48_000, 0.2), (130_000, 0.4), (float("inf"), 0.45)]


@case(9_500, 54_300.50, 210_000)
def income_tax(income):
    tax = 0
    lower = 0
    for upper, rate in TAX_BANDS:
        if income <= lower:
            break
        tax += (min(income, upper) - lower) * rate
        lower = upper
    return round(tax, 2)


@case(Call([("19.99", 3), ("4.25", 10)], "0.0825"), Call([("1200.00", 1)], "0.2"))
def invoice_totals(lines, tax_rate):
    cent = Decimal("0.01")
    subtotal = sum(Decimal(price) * quantity for price, quantity in lines)
    tax = (subtotal * Decimal(tax_rate)).quantize(cent, rounding=ROUND_HALF_UP)
    return {"subtotal": subtotal, "tax": tax, "total": subtotal + tax}


@case(Call(10000, [1, 1, 1]), Call(4999, [50, 30, 15, 5]))
def allocate_cents(total, weights):
    """Split an amount by weight without losing a cent."""
    whole = sum(weights)
    shares, remainders = map(list, zip(*(divmod(total * w, whole) for w in weights), strict=True))
    order = sorted(range(len(weights)), key=remainders.__getitem__, reverse=True)
    for i in order[: total - sum(shares)]:
        shares[i] += 1
    return shares


@case(Call([8, 9.5, 8, 10, 8], 22.5), Call([4, 4, 6], 15), Call([13, 12, 12, 14], 31.0))
def weekly_wage(hours, rate):
    total_hours = 0
    for h in hours:
        total_hours = total_hours + h
    if total_hours <= 40:
        pay = total_hours * rate
    elif total_hours <= 50:
        pay = 40 * rate + (total_hours - 40) * rate * 1.5
    else:
        pay = 40 * rate + 10 * rate * 1.5 + (total_hours - 50) * rate * 2
    return "Gross pay: $" + format(pay, ",.2f")


class Tier(Enum):
    BASIC = "basic"
    SILVER = "silver"
    GOLD = "gold"


@dataclass
class LineItem:
    sku: str
    price: float
    quantity: int = 1

    @property
    def amount(self):
        return self.price * self.quantity


@dataclass
class Cart:
    tier: Tier
    items: list[LineItem] = field(default_factory=list)
    coupon: str | None = None


@case(
    Cart(Tier.GOLD, [LineItem("mug", 8.5, 4), LineItem("kettle", 39.0)], "WELCOME10"),
    Cart(Tier.BASIC, [LineItem("tea", 3.2, 2)]),
)
def checkout(cart: Cart) -> float:
    total = sum(item.amount for item in cart.items)
    # Three for the price of two on everything.
    total -= sum(item.quantity // 3 * item.price for item in cart.items)
    if cart.tier is Tier.GOLD:
        total *= 0.9
    elif cart.tier is Tier.SILVER:
        total *= 0.95
    if cart.coupon == "WELCOME10" and total >= 30:
        total -= 10
    if total < 50:
        total += 4.95
    return round(total, 2)


WEIGHT_BREAKS = [0.5, 2, 5, 10, 20]
ZONE_RATES = {"local": [3.1, 4.4, 6.9, 9.5, 14.0, 25.0], "abroad": [8, 13, 22, 35, 58, 99]}


@case(Call(1.2, (30, 20, 10), "local"), Call(3.0, (60, 40, 40), "abroad", True))
def shipping_quote(weight, dimensions, zone, express=False):
    if zone not in ZONE_RATES:
        raise ValueError(f"unknown zone: {zone!r}")
    billable = max(weight, math.prod(dimensions) / 5000)
    price = ZONE_RATES[zone][bisect.bisect_left(WEIGHT_BREAKS, billable)]
    if max(dimensions) > 50:
        price += 7.5
    return round(price * (1.6 if express else 1), 2)


@case(
    [("buy", 100, 10.0), ("buy", 50, 12.0), ("sell", 120, 15.0)],
    [("buy", 10, 99.5), ("sell", 4, 90.0), ("buy", 5, 80.0), ("sell", 8, 101.25)],
)
def realised_gain(trades):
    lots = deque()
    gain = 0.0
    for side, quantity, price in trades:
        if side == "buy":
            lots.append([quantity, price])
            continue
        while quantity:
            lot = lots[0]
            used = min(quantity, lot[0])
            gain += used * (price - lot[1])
            lot[0] -= used
            quantity -= used
            if lot[0] == 0:
                lots.popleft()
    return gain


@case([100, 112, 108, 95, 101, 120, 99], [10.0, 10.5, 11.25])
def max_drawdown(prices):
    peaks = accumulate(prices, max)
    return max((peak - price) / peak for peak, price in zip(peaks, prices, strict=True))


@case(np.array([100.0, 101.2, 100.7, 102.9, 103.1, 102.2]), np.linspace(50, 60, 20))
def sharpe_ratio(prices, risk_free=0.02):
    returns = np.diff(prices) / prices[:-1]
    excess = returns - risk_free / 252
    return float(np.sqrt(252) * excess.mean() / excess.std(ddof=1))


@case(Call(25000, 2500, 6), Call(1800.0, 0, 3))
def depreciation_schedule(cost, salvage, years):
    rows = []
    book = cost
    for year in range(1, years + 1):
        declining = book * 2 / years
        straight = (book - salvage) / (years - year + 1)
        charge = min(max(declining, straight), book - salvage)
        book -= charge
        rows.append({"year": year, "charge": round(charge, 2), "book": round(book, 2)})
    return rows


@case(Call(1000, 0.05, 0.04, 10), Call(100, 0.0, 0.03, 5, 1))
def bond_price_and_duration(face, coupon_rate, ytm, years, frequency=2):
    periods = years * frequency
    flows = [face * coupon_rate / frequency] * periods
    flows[-1] += face
    present = [cf / (1 + ytm / frequency) ** t for t, cf in enumerate(flows, start=1)]
    price = sum(present)
    macaulay = sum(t * pv for t, pv in enumerate(present, start=1)) / price / frequency
    return price, macaulay


@case(Call(100, 105, 0.03, 0.25, 1.0, 30), Call(42.0, 40.0, 0.05, 0.4, 0.5, 16))
def american_put(spot, strike, r, sigma, expiry, steps):
    dt = expiry / steps
    u = math.exp(sigma * math.sqrt(dt))
    d = 1 / u
    p = (math.exp(r * dt) - d) / (u - d)
    discount = math.exp(-r * dt)
    values = [max(strike - spot * u**j * d ** (steps - j), 0) for j in range(steps + 1)]
    for i in reversed(range(steps)):
        for j in range(i + 1):
            hold = discount * (p * values[j + 1] + (1 - p) * values[j])
            values[j] = max(hold, strike - spot * u**j * d ** (i - j))
    return values[0]


@case(Call(500_000, 30_000, 25, 1), Call(800_000, 28_000, 30, 7))
def retirement_success_rate(savings, spending, years, seed, trials=50):
    rng = random.Random(seed)
    successes = 0
    for _ in range(trials):
        balance = savings
        for year in range(years):
            balance = balance * (1 + rng.gauss(0.06, 0.12)) - spending * 1.02**year
            if balance <= 0:
                break
        else:
            successes += 1
    return successes / trials


@case("GB82 WEST 1234 5698 7654 32", "de89370400440532013000", "FR00 1234")
def valid_iban(iban):
    iban = iban.replace(" ", "").upper()
    if not re.fullmatch(r"[A-Z]{2}\d{2}[A-Z0-9]{11,30}", iban):
        return False
    digits = "".join(str(int(ch, 36)) for ch in iban[4:] + iban[:4])
    return int(digits) % 97 == 1


ONES = ["", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
ONES += ["eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"]
ONES += ["eighteen", "nineteen"]
TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def spell(n):
    for size, name in ((10**6, "million"), (1000, "thousand"), (100, "hundred")):
        if n >= size:
            return f"{spell(n // size)} {name} {spell(n % size)}".strip()
    if n < 20:
        return ONES[n]
    return TENS[n // 10] + ("-" + ONES[n % 10] if n % 10 else "")


@case(1234.56, 0.07, 2_500_019)
def cheque_wording(amount):
    dollars, cents = divmod(round(amount * 100), 100)
    words = spell(dollars) or "zero"
    return f"{words.capitalize()} and {cents:02d}/100".ljust(60, "*")


@case(
    [("ann", 9000, ["ann", "bo", "cy"]), ("bo", 3000, ["bo", "cy"])],
    [("dee", 1200, ["eli", "fay"]), ("eli", 400, ["dee"]), ("fay", 900, ["dee", "eli", "fay"])],
)
def settle_up(expenses):
    balance = defaultdict(int)
    for payer, cents, people in expenses:
        for person in people:
            balance[person] -= cents // len(people)
            balance[payer] += cents // len(people)
    transfers = []
    while any(balance.values()):
        debtor = min(balance, key=balance.get)
        creditor = max(balance, key=balance.get)
        amount = min(-balance[debtor], balance[creditor])
        balance[debtor] += amount
        balance[creditor] -= amount
        transfers.append((debtor, creditor, amount))
    return transfers


class Order(NamedTuple):
    side: str
    price: int
    size: int


@case(
    [Order("sell", 101, 5), Order("sell", 100, 3), Order("buy", 101, 6), Order("buy", 99, 2)],
    [Order("buy", 50, 10), Order("sell", 49, 4), Order("sell", 50, 9)],
)
def match_orders(orders):
    bids, asks, fills = [], [], []
    for seq, order in enumerate(orders):
        if order.side == "buy":
            heapq.heappush(bids, [-order.price, seq, order.size])
        else:
            heapq.heappush(asks, [order.price, seq, order.size])
        while bids and asks and -bids[0][0] >= asks[0][0]:
            size = min(bids[0][2], asks[0][2])
            fills.append((asks[0][0] if order.side == "buy" else -bids[0][0], size))
            for book in (bids, asks):
                book[0][2] -= size
                if not book[0][2]:
                    heapq.heappop(book)
    return fills


@case(
    Call([{"due": "2024-01-15", "owed": 420.0}, {"due": "2024-03-20", "owed": 75.5}], "2024-04-01"),
    Call([{"due": "2023-06-30", "owed": 1000}, {"due": "2024-02-01", "owed": 60}], "2024-01-01"),
)
def aged_receivables(invoices, as_of):
    today = date.fromisoformat(as_of)
    buckets = dict.fromkeys(["current", "1-30", "31-60", "60+"], 0.0)
    for invoice in invoices:
        late = (today - date.fromisoformat(invoice["due"])).days
        if late <= 0:
            key = "current"
        elif late <= 30:
            key = "1-30"
        elif late <= 60:
            key = "31-60"
        else:
            key = "60+"
        buckets[key] += invoice["owed"]
    return buckets


@case(Call(date(2024, 12, 20), 5, {date(2024, 12, 25)}), Call(date(2023, 3, 3), 20))
def add_business_days(start, days, holidays=()):
    current = start
    while days > 0:
        current += timedelta(days=1)
        if current.weekday() < 5 and current not in holidays:
            days -= 1
    return current


@case(Call(date(2024, 1, 31), 4), Call(date(2023, 11, 15), 6))
def billing_dates(first, count):
    dates = []
    for offset in range(count):
        years, month = divmod(first.month - 1 + offset, 12)
        year = first.year + years
        last_day = calendar.monthrange(year, month + 1)[1]
        dates.append(date(year, month + 1, min(first.day, last_day)).isoformat())
    return dates


@case(Call("2024-05-02 08:10", "2024-05-02 11:45"), Call("2024-05-02 22:00", "2024-05-05 06:30"))
def parking_fee(entered, left):
    fmt = "%Y-%m-%d %H:%M"
    stay = datetime.strptime(left, fmt) - datetime.strptime(entered, fmt)
    if stay <= timedelta(minutes=15):
        return 0.0
    hours = math.ceil(stay.seconds / 3600)
    return stay.days * 18.0 + min(18.0, hours * 2.5)


def to_minutes(clock):
    hours, minutes = clock.split(":")
    return int(hours) * 60 + int(minutes)


@case(
    Call([("09:30", "10:15"), ("13:00", "14:00"), ("10:00", "11:00")], 45),
    Call([("09:00", "16:30")], 30),
)
def free_slots(meetings, length):
    busy = sorted((to_minutes(a), to_minutes(b)) for a, b in meetings)
    cursor, closing = 9 * 60, 17 * 60
    slots = []
    for start, end in [*busy, (closing, closing)]:
        if start - cursor >= length:
            slots.append(f"{cursor // 60:02}:{cursor % 60:02}-{start // 60:02}:{start % 60:02}")
        cursor = max(cursor, end)
    return slots


@case(Call(["Ana", "Ben", "Cho"], 7, {"Ben": [1, 2]}), Call(["Dev", "Em"], 4, {}))
def on_call_rota(staff, days, leave):
    queue = cycle(staff)
    rota = {}
    for day in range(days):
        for _ in staff:
            person = next(queue)
            if day not in leave.get(person, []):
                rota[day] = person
                break
        else:
            rota[day] = None
    return rota


@case(
    {"dig": (3, []), "pour": (2, ["dig"]), "order": (7, []), "frame": (5, ["pour", "order"])},
    {"draft": (4, []), "edit": (2, ["draft"]), "art": (3, ["draft"])},
)
def critical_path(tasks):
    memo = {}

    def finish(name):
        if name not in memo:
            days, needs = tasks[name]
            start, path = max((finish(n) for n in needs), default=(0, []))
            memo[name] = (start + days, [*path, name])
        return memo[name]

    return max(map(finish, tasks))


@case(Call([1200, 800, 450, 2000, 950, 300], 2400), Call([5, 5, 4, 3, 3], 10))
def cutting_plan(pieces, stock_length):
    bars = []
    for piece in sorted(pieces, reverse=True):
        bar = next((b for b in bars if sum(b) + piece <= stock_length), None)
        if bar is None:
            bars.append([piece])
        else:
            bar.append(piece)
    waste = len(bars) * stock_length - sum(pieces)
    return bars, waste


PARTS = {
    "bike": {"frame": 1, "wheel": 2, "bolt": 12},
    "wheel": {"rim": 1, "spoke": 32, "hub": 1},
    "hub": {"bearing": 2, "bolt": 2},
}


@case(Call("bike", 3), Call("hub", 10), Call("bolt", 1))
def raw_materials(part, quantity):
    if part not in PARTS:
        return {part: quantity}
    needed = {}
    for child, each in PARTS[part].items():
        for name, count in raw_materials(child, each * quantity).items():
            needed[name] = needed.get(name, 0) + count
    return needed


@case(
    {"age": 34, "income": 72000, "debt": 9000, "missed": 0, "owner": True},
    {"age": 22, "income": 21000, "debt": 14000, "missed": 3},
)
def loan_decision(applicant):
    rules = [
        ("under 21", lambda a: a["age"] < 21, 100),
        ("high debt", lambda a: a["debt"] / a["income"] > 0.4, 35),
        ("missed payments", lambda a: a["missed"] >= 2, 40),
        ("no property", lambda a: not a.get("owner"), 10),
    ]
    failed = [(reason, points) for reason, test, points in rules if test(applicant)]
    score = 100 - sum(points for _, points in failed)
    verdict = "approve" if score >= 80 else "refer" if score >= 50 else "decline"
    return verdict, [reason for reason, _ in failed]


@case(Call({"flour": "2 1/4", "sugar": "3/4", "eggs": "2"}, 4, 6), Call({"rice": "1/3"}, 1, 3))
def scale_recipe(ingredients, serves, guests):
    scaled = {}
    for name, text in ingredients.items():
        amount = sum(map(Fraction, text.split())) * Fraction(guests, serves)
        whole, part = divmod(amount, 1)
        scaled[name] = " ".join(str(x) for x in (whole, part) if x)
    return scaled


@case(
    [["bread", "milk"], ["bread", "jam", "milk"], ["jam", "bread"], ["tea", "milk"]],
    [["pen", "ink"], ["ink", "pen", "pad"], ["pad"]],
)
def bought_together(baskets, min_support=2):
    singles = defaultdict(int)
    pairs = defaultdict(int)
    for basket in baskets:
        items = sorted(set(basket))
        for item in items:
            singles[item] += 1
        for pair in combinations(items, 2):
            pairs[pair] += 1
    lift = {
        (a, b): n * len(baskets) / (singles[a] * singles[b])
        for (a, b), n in pairs.items()
        if n >= min_support
    }
    return sorted(lift.items(), key=lambda kv: -kv[1])


class Warehouse:
    def __init__(self, stock, reorder_point, batch):
        self.stock = stock
        self.reorder_point = reorder_point
        self.batch = batch
        self.arrivals = []

    def receive(self, day):
        while self.arrivals and self.arrivals[0] <= day:
            self.arrivals.pop(0)
            self.stock += self.batch

    def ship(self, wanted):
        sent = min(wanted, self.stock)
        self.stock -= sent
        return sent

    def is_low(self):
        return self.stock + len(self.arrivals) * self.batch <= self.reorder_point


@case(
    Call(Warehouse(40, 20, 50), [12, 9, 15, 11, 14, 8, 20, 13], 3),
    Call(Warehouse(5, 4, 10), [2, 2, 2, 6, 1], 1),
)
def fill_rate(warehouse, demand, lead_time):
    shipped = 0
    for day, wanted in enumerate(demand):
        warehouse.receive(day)
        shipped += warehouse.ship(wanted)
        if warehouse.is_low():
            warehouse.arrivals.append(day + lead_time)
    return shipped / sum(demand)
