"""Everyday arithmetic. They are model-written, in the style of tutorials and exercises."""

import cmath
import math
import random
import statistics
from fractions import Fraction
from functools import lru_cache, reduce

import numpy as np
from cases import Call, case


@case(1, 2, 97, 1001)
def is_prime(n):
    return n > 1 and all(n % d for d in range(2, int(n**0.5) + 1))


@case(10, 100)
def sieve(limit):
    flags = [True] * (limit + 1)
    flags[0:2] = [False, False]
    for i in range(2, math.isqrt(limit) + 1):
        if flags[i]:
            flags[i * i :: i] = [False] * len(range(i * i, limit + 1, i))
    return [i for i, flag in enumerate(flags) if flag]


@case(360, 97)
def factorise(n):
    factors, p = {}, 2
    while p * p <= n:
        while n % p == 0:
            factors[p] = factors.get(p, 0) + 1
            n //= p
        p += 1
    if n > 1:
        factors[n] = 1
    return factors


@case(27, 1, 837799)
def collatz(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


@case(Call(240, 46), Call(7, 0))
def extended_gcd(a, b):
    if b == 0:
        return a, 1, 0
    g, x, y = extended_gcd(b, a % b)
    return g, y, x - (a // b) * y


@case(561, 2**61 - 1)
def miller_rabin(n):
    d, s = n - 1, 0
    while d % 2 == 0:
        d, s = d >> 1, s + 1
    for a in (2, 3, 5, 7, 11, 13, 17):
        x = pow(a, d, n)
        if x in (1, n - 1):
            continue
        for _ in range(s - 1):
            x = x * x % n
            if x == n - 1:
                break
        else:
            return False
    return True


@case(153, 9474, 10)
def is_armstrong(n):
    digits = [int(d) for d in str(n)]
    return n == sum(d ** len(digits) for d in digits)


@case(12321, 10)
def is_palindromic_number(n):
    return str(n) == str(n)[::-1]


@case(19, 4)
def is_happy(n):
    seen = set()
    while n != 1 and n not in seen:
        seen.add(n)
        n = sum(int(c) ** 2 for c in str(n))
    return n == 1


@case(5, 30)
def big_factorial_digits(n):
    return sum(map(int, str(math.factorial(n))))


@case(5, 40)
@lru_cache(maxsize=None)  # noqa: UP033
def stairs(n):
    return 1 if n < 2 else stairs(n - 1) + stairs(n - 2)


@case(6, 1)
def pascal(rows):
    triangle = [[1]]
    while len(triangle) < rows:
        last = triangle[-1]
        triangle.append([1, *(a + b for a, b in zip(last, last[1:], strict=False)), 1])
    return triangle


@case(Call(255, 16), Call(-10, 2))
def to_base(n, base):
    digits, out, rest = "0123456789abcdef", "", abs(n)
    while rest:
        rest, digit = divmod(rest, base)
        out = digits[digit] + out
    return ("-" if n < 0 else "") + (out or "0")


@case(1994, 4)
def roman(n):
    table = [(1000, "M"), (900, "CM"), (500, "D"), (90, "XC"), (10, "X"), (4, "IV"), (1, "I")]
    parts = []
    for value, symbol in table:
        count, n = divmod(n, value)
        parts.append(symbol * count)
    return "".join(parts)


@case(0b1011, 2**40 - 1)
def popcount(n):
    return bin(n).count("1")


@case(3, 1)
def gray_codes(bits):
    return [format(i ^ (i >> 1), f"0{bits}b") for i in range(1 << bits)]


@case(12345)
def reverse_bits(n):
    return int(f"{n:032b}"[::-1], 2)


@case(1, 99)
def splitmix(seed):
    z = (seed + 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9 % 2**64
    return z ^ (z >> 31)


@case(2.0, 1e6)
def newton_sqrt(x, tolerance=1e-12):
    guess = x
    while abs(guess * guess - x) > tolerance * x:
        guess = (guess + x / guess) / 2
    return guess


def bisection(f, low, high):
    for _ in range(60):
        middle = (low + high) / 2
        if f(low) * f(middle) <= 0:
            high = middle
        else:
            low = middle
    return low


@case(2, 5.5)
def cube_root(y):
    return bisection(lambda x: x**3 - y, 0, max(1, y))


@case(Call(0, math.pi), Call(1, 2))
def simpson(a, b, n=100):
    h = (b - a) / n
    inner = sum((4 if i % 2 else 2) * math.sin(a + i * h) for i in range(1, n))
    return h / 3 * (math.sin(a) + inner + math.sin(b))


@case(0.5, 2.0)
def pendulum(angle):
    def slope(state):
        return [state[1], -9.81 * math.sin(state[0])]

    state, h = [angle, 0.0], 0.01
    for _ in range(50):
        k1 = slope(state)
        k2 = slope([s + h / 2 * k for s, k in zip(state, k1, strict=True)])
        state = [s + h * k for s, k in zip(state, k2, strict=True)]
    return tuple(state)


@case(Call([1, -3, 2], 2.5))
def horner(coefficients, x):
    return reduce(lambda total, c: total * x + c, coefficients)


@case(Call(1, -3, 2), Call(1, 0, 1))
def quadratic(a, b, c):
    root = cmath.sqrt(b * b - 4 * a * c)
    return (-b + root) / (2 * a), (-b - root) / (2 * a)


@case([1, 2, 3, 4], [0.5, 1.5])
def fft(xs):
    n = len(xs)
    if n == 1:
        return xs
    even, odd = fft(xs[::2]), fft(xs[1::2])
    turned = [cmath.exp(-2j * cmath.pi * k / n) * odd[k] for k in range(n // 2)]
    return [e + t for e, t in zip(even, turned, strict=True)] + [
        e - t for e, t in zip(even, turned, strict=True)
    ]


@case(Call(100, 95, 0.05, 0.2, 1))
def black_scholes(spot, strike, rate, vol, years):
    def cdf(x):
        return 0.5 * (1 + math.erf(x / math.sqrt(2)))

    d1 = (math.log(spot / strike) + (rate + vol**2 / 2) * years) / (vol * years**0.5)
    return spot * cdf(d1) - strike * math.exp(-rate * years) * cdf(d1 - vol * years**0.5)


@case(Call(200_000, 0.04, 360))
def mortgage(principal, rate, months):
    monthly = rate / 12
    return round(principal * monthly / (1 - (1 + monthly) ** -months), 2)


@case([-100, 30, 50, 60])
def internal_rate(flows):
    return bisection(lambda r: sum(c / (1 + r) ** t for t, c in enumerate(flows)), 0.0, 1.0)


@case(Call((51.5, -0.12), (48.85, 2.35)))
def haversine(a, b):
    lat1, lon1, lat2, lon2 = map(math.radians, [*a, *b])
    h = (
        math.sin((lat2 - lat1) / 2) ** 2
        + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * 6371 * math.asin(math.sqrt(h))


@case([2, 4, 4, 5.5], [1.0, 9.0])
def summary(xs):
    return {
        "mean": statistics.mean(xs),
        "median": statistics.median(xs),
        "sd": statistics.stdev(xs),
    }


@case([2, 4, 4, 5.5])
def z_scores(xs):
    mean = sum(xs) / len(xs)
    sd = (sum((x - mean) ** 2 for x in xs) / len(xs)) ** 0.5
    return [(x - mean) / sd for x in xs]


@case(Call([1, 2, 3, 4], [2.0, 4.1, 5.9, 8.2]))
def regression(xs, ys):
    n, sx, sy = len(xs), sum(xs), sum(ys)
    slope = (n * sum(x * y for x, y in zip(xs, ys, strict=True)) - sx * sy) / (
        n * sum(x * x for x in xs) - sx**2
    )
    return slope, (sy - slope * sx) / n


@case([1.0, 2.0, 3.0])
def softmax(xs):
    top = max(xs)
    exps = [math.exp(x - top) for x in xs]
    return [e / sum(exps) for e in exps]


@case(Call([1, 5, 2, 8, 3], 2))
def moving_average(xs, k):
    return [sum(xs[i : i + k]) / k for i in range(len(xs) - k + 1)]


@case(Call([15, 20, 35, 40, 50], 0.4))
def percentile(xs, q):
    ordered = sorted(xs)
    at = (len(ordered) - 1) * q
    low, high = math.floor(at), math.ceil(at)
    return ordered[low] + (ordered[high] - ordered[low]) * (at - low)


@case(Call([[1, 2], [3, 4]], [[0.5, 1], [1, 0]]))
def matrix_product(a, b):
    return [
        [sum(x * y for x, y in zip(row, col, strict=True)) for col in zip(*b, strict=True)]
        for row in a
    ]


@case([[2, 0, 1], [1, 3, 2], [1, 1, 4]])
def determinant(m):
    if len(m) == 1:
        return m[0][0]
    return sum(
        (-1) ** j * m[0][j] * determinant([r[:j] + r[j + 1 :] for r in m[1:]])
        for j in range(len(m))
    )


@case([[2.0, 1.0, 3.0], [4.0, -1.0, 5.0]])
def gauss_jordan(rows):
    n = len(rows)
    for col in range(n):
        pivot = max(range(col, n), key=lambda r: abs(rows[r][col]))
        rows[col], rows[pivot] = rows[pivot], rows[col]
        rows[col] = [x / rows[col][col] for x in rows[col]]
        for r in range(n):
            if r != col:
                rows[r] = [x - rows[r][col] * y for x, y in zip(rows[r], rows[col], strict=True)]
    return [row[-1] for row in rows]


@case(1, 2)
def estimate_pi(seed):
    rng = random.Random(seed)
    return 4 * sum(rng.random() ** 2 + rng.random() ** 2 < 1 for _ in range(500)) / 500


@case(3, 4)
def random_walk(seed):
    rng, x, y = random.Random(seed), 0, 0
    for _ in range(100):
        dx, dy = rng.choice([(0, 1), (1, 0), (0, -1), (-1, 0)])
        x, y = x + dx, y + dy
    return abs(x) + abs(y)


@case(5)
def anneal(seed):
    rng, x, heat = random.Random(seed), 4.0, 1.0
    while heat > 0.01:
        trial = x + rng.uniform(-1, 1)
        if trial**2 < x**2 or rng.random() < math.exp((x**2 - trial**2) / heat):
            x = trial
        heat *= 0.9
    return x


@case(5)
def harmonic(n):
    return float(sum(Fraction(1, k) for k in range(1, n + 1)))


@case(math.pi)
def continued_fraction(x):
    terms = []
    for _ in range(5):
        fraction, whole = math.modf(x)
        terms.append(int(whole))
        x = 1 / fraction
    return terms


@case(2000, 1900, 2024)
def is_leap(year):
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


@case(Call(2027, 1, 2))
def weekday_name(y, m, d):
    offsets = (0, 3, 2, 5, 0, 3, 5, 1, 4, 6, 2, 4)
    y -= m < 3
    return "Sun Mon Tue Wed Thu Fri Sat".split()[
        (y + y // 4 - y // 100 + y // 400 + offsets[m - 1] + d) % 7
    ]


@case(Call(0.2, 0.7, 0.4))
def hex_colour(r, g, b):
    return "#" + "".join(f"{round(255 * max(0, min(1, c))):02x}" for c in (r, g, b))


@case(np.array([3.0, 4.0]))
def normalised(v):
    return (v / np.linalg.norm(v)).tolist()


@case(np.array([1.0, 5.0, 2.0]))
def spread(row):
    return row.max() - row.min(), row.argmax(), row.sum()


@case(Call(np.array([1.0, 2.0]), np.array([3.0, 4.0])))
def cosine_similarity(a, b):
    return np.dot(a, b) / math.sqrt(np.dot(a, a) * np.dot(b, b))


@case(6)
def heat_rod(n):
    u = np.zeros(n)
    u[0] = 100
    for _ in range(10):
        for i in range(1, n - 1):
            u[i] += 0.2 * (u[i - 1] - 2 * u[i] + u[i + 1])
    return float(u[n // 2])


@case(np.arange(9.0).reshape(3, 3))
def laplacian(patch):
    h, w = patch.shape
    return sum(patch[y, x] * (1 - 9 * ((y, x) == (1, 1))) for y in range(h) for x in range(w))


@case(0.3 + 0.5j, -1 + 0j)
def julia(z, c=-0.8 + 0.156j):
    return next((i for i in range(100) if abs(z := z**2 + c) > 2), -1)
