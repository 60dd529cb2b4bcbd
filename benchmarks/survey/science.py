"""Physics, engineering, chemistry, bioinformatics and statistics."""

import cmath
import math
import random
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations, groupby, product

import numpy as np
from cases import Call, case

G = 9.81


@case(Call(40.0, 35), Call(18, 60, 0.02))
def projectile_range(speed, angle, drag=0.005):
    dt = 0.01
    x, y = 0, 0
    vx = speed * math.cos(math.radians(angle))
    vy = speed * math.sin(math.radians(angle))
    highest = 0
    while y >= 0:
        v = math.hypot(vx, vy)
        vx -= drag * v * vx * dt
        vy -= (G + drag * v * vy) * dt
        x += vx * dt
        y += vy * dt
        if y > highest:
            highest = y
    return round(x, 2), round(highest, 2)


@case(Call(1.2, 0.0167), Call(0.3, 0.85))
def true_anomaly(mean_anomaly, e, tol=1e-12):
    """Solve Kepler's equation for an elliptical orbit."""
    ecc = mean_anomaly if e < 0.8 else math.pi
    for _ in range(50):
        step = (ecc - e * math.sin(ecc) - mean_anomaly) / (1 - e * math.cos(ecc))
        ecc -= step
        if abs(step) < tol:
            break
    else:
        raise RuntimeError("Kepler's equation did not converge")
    return 2 * math.atan(math.sqrt((1 + e) / (1 - e)) * math.tan(ecc / 2))


@case(Call(50, 0.1, 1e-6, [50, 500, 5000]), Call(8.0, 2e-3, 47e-6, [519.0]))
def rlc_response(resistance, inductance, capacitance, frequencies):
    response = []
    for f in frequencies:
        omega = 2 * math.pi * f
        z = resistance + 1j * omega * inductance + 1 / (1j * omega * capacitance)
        gain, phase = cmath.polar(resistance / z)
        response.append((f, 20 * math.log10(gain), math.degrees(phase)))
    return response


@case(("series", 100, ("parallel", 220, 330), 47), ("parallel", 1e3, ("series", 470, 530)), 68)
def equivalent_resistance(network):
    if isinstance(network, int | float):
        return network
    kind, *parts = network
    values = [equivalent_resistance(part) for part in parts]
    if kind == "series":
        return sum(values)
    return 1 / sum(1 / r for r in values)


@case(Call(0.01, 0.1, 250), Call(1e-5, 0.02, 3.0))
def pipe_head_loss(flow, diameter, length, roughness=4.5e-5, viscosity=1e-6):
    velocity = flow / (math.pi * diameter**2 / 4)
    reynolds = velocity * diameter / viscosity
    if reynolds < 2300:
        f = 64 / reynolds
    else:
        f = 0.02
        for _ in range(20):  # Colebrook
            term = roughness / (3.7 * diameter) + 2.51 / (reynolds * f**0.5)
            f = (-2 * math.log10(term)) ** -2
    return f * length / diameter * velocity**2 / (2 * G)


@case(Call(6.0, [(2.0, 10.0), (4.5, 4.0)]), Call(10, [(5, 20)]))
def beam_moments(span, loads):
    right = sum(position * force for position, force in loads) / span
    left = sum(force for _, force in loads) - right
    stations = [span * i / 20 for i in range(21)]
    moments = [left * x - sum(f * (x - a) for a, f in loads if a < x) for x in stations]
    peak, where = max(zip(moments, stations, strict=True))
    return {"reactions": (left, right), "peak_moment": peak, "at": where}


@dataclass
class Controller:
    kp: float
    ki: float
    kd: float
    integral: float = 0.0
    previous: float = 0.0

    def update(self, error, dt):
        self.integral += error * dt
        slope = (error - self.previous) / dt
        self.previous = error
        return self.kp * error + self.ki * self.integral + self.kd * slope


@case(Call(Controller(2.0, 0.1, 0.5), 180, 60), Call(Controller(0.8, 0.02, 0.0), 65.0, 40))
def oven_temperatures(controller, setpoint, seconds):
    temperature = ambient = 20.0
    history = []
    for _ in range(seconds):
        power = max(0.0, min(100.0, controller.update(setpoint - temperature, 1.0)))
        temperature += 0.08 * power - 0.02 * (temperature - ambient)
        history.append(temperature)
    return history[::10]


@case([10.2, 9.8, None, 10.5, 10.1, 14.0, 10.3], [0.0, 0.4, 1.1, 1.4])
def kalman_smooth(readings, process_noise=0.01, sensor_noise=0.5):
    estimate, variance = readings[0], 1.0
    estimates = [estimate]
    for z in readings[1:]:
        variance += process_noise
        if z is not None:
            gain = variance / (variance + sensor_noise)
            estimate += gain * (z - estimate)
            variance *= 1 - gain
        estimates.append(estimate)
    return estimates


@case(
    np.array([[0.0, 0.0, 0.0], [1.1, 0.0, 0.0], [0.5, 1.0, 0.0]]),
    np.array(list(product([0.0, 1.2], repeat=3))),
)
def lennard_jones_energy(positions, epsilon=1.0, sigma=1.0):
    energy = 0.0
    for a, b in combinations(positions, 2):
        r = np.linalg.norm(a - b)
        if r < 2.5 * sigma:
            sr6 = (sigma / r) ** 6
            energy += 4 * epsilon * (sr6**2 - sr6)
    return energy


@case(Call(6, 2.0, 5, 1), Call(8, 3.5, 4, 2))
def ising_magnetisation(n, temperature, sweeps, seed):
    rng = random.Random(seed)
    spins = [[1 for _ in range(n)] for _ in range(n)]
    for _ in range(sweeps * n * n):
        i, j = rng.randrange(n), rng.randrange(n)
        around = spins[i - 1][j] + spins[(i + 1) % n][j] + spins[i][j - 1] + spins[i][(j + 1) % n]
        cost = 2 * spins[i][j] * around
        if cost <= 0 or rng.random() < math.exp(-cost / temperature):
            spins[i][j] *= -1
    return sum(map(sum, spins)) / n**2


def rk4_step(f, y, h):
    k1 = f(y)
    k2 = f([a + h / 2 * b for a, b in zip(y, k1, strict=True)])
    k3 = f([a + h / 2 * b for a, b in zip(y, k2, strict=True)])
    k4 = f([a + h * b for a, b in zip(y, k3, strict=True)])
    return [y[i] + h / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) for i in range(len(y))]


@case(Call(10_000, 0.4, 0.1, 80), Call(500, 0.25, 0.2, 40))
def epidemic_peak(population, beta, gamma, days):
    def rates(state):
        s, i, _ = state
        infections = beta * s * i / population
        return [-infections, infections - gamma * i, gamma * i]

    state = [population - 1, 1, 0]
    infected = []
    for _ in range(days):
        state = rk4_step(rates, state, 1.0)
        infected.append(state[1])
    peak = max(infected)
    return infected.index(peak) + 1, round(peak)


ATOMIC_MASS = {"H": 1.008, "C": 12.011, "N": 14.007, "O": 15.999, "S": 32.06, "Ca": 40.078}


@case("C6H12O6", "Ca(OH)2", "(NH4)2SO4")
def molar_mass(formula):
    stack = [0.0]
    for token, count in re.findall(r"([A-Z][a-z]?|[()])(\d*)", formula):
        if token == "(":
            stack.append(0.0)
        else:
            mass = stack.pop() if token == ")" else ATOMIC_MASS[token]
            stack[-1] += mass * int(count or 1)
    return round(stack[0], 3)


AMINO_ACIDS = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
CODONS = dict(zip(map("".join, product("TCAG", repeat=3)), AMINO_ACIDS, strict=True))


@case("CCATGGCTAAAGGTTGACATGTTTTAA", "augcccgggauguaguu")
def open_reading_frames(sequence):
    dna = sequence.upper().replace("U", "T")
    proteins = []
    start = dna.find("ATG")
    while start != -1:
        protein = ""
        for i in range(start, len(dna) - 2, 3):
            residue = CODONS.get(dna[i : i + 3], "X")
            if residue == "*":
                proteins.append((start, protein))
                break
            protein += residue
        start = dna.find("ATG", start + 1)
    return proteins


@case(">seq1 test\nACGTGC\nGGCC\n>seq2\nATATAT\n", ">only\nacgtnnacgg")
def gc_by_record(fasta):
    records = {}
    for line in fasta.splitlines():
        if line.startswith(">"):
            name = line[1:].split()[0]
            records[name] = ""
        else:
            records[name] += line.strip().upper()
    return {name: 100 * (s.count("G") + s.count("C")) / len(s) for name, s in records.items()}


@case(Call("GGTTGACTA", "TGTTACGG"), Call("HEAGAWGHEE", "PAWHEAE"))
def local_alignment_score(a, b, match=3, mismatch=-3, indel=-2):
    table = np.zeros((len(a) + 1, len(b) + 1), dtype=int)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            diagonal = table[i - 1, j - 1] + (match if a[i - 1] == b[j - 1] else mismatch)
            table[i, j] = max(0, diagonal, table[i - 1, j] + indel, table[i, j - 1] + indel)
    return int(table.max())


@case(["ATCCAGCT", "GGGCAACT", "ATGGATCT", "AAGCAACC"], ["AC-T", "AG-T", "TCAT"])
def consensus_sequence(alignment):
    letters = []
    for column in zip(*alignment, strict=True):
        base, count = Counter(column).most_common(1)[0]
        letters.append(base if count / len(column) > 0.6 else base.lower())
    return "".join(letters).replace("-", "")


@case(Call("ACGTACGTACGT", "IIIIIHHG5+#!"), Call("TTGACA", "FFFFFF"))
def trim_read(bases, qualities, window=3, threshold=20):
    scores = [ord(q) - 33 for q in qualities]
    end = len(scores)
    for i in range(len(scores) - window + 1):
        if sum(scores[i : i + window]) / window < threshold:
            end = i
            break
    expected_errors = sum(10 ** (-q / 10) for q in scores[:end])
    return bases[:end], expected_errors


def overlap(a, b):
    return next((k for k in range(min(len(a), len(b)), 0, -1) if a.endswith(b[:k])), 0)


@case(["ATTAGACC", "GACCTGCC", "TGCCGGAA", "GGAATAC"], ["TTAC", "ACGG", "CATT"])
def assemble_reads(reads):
    reads = reads[:]
    while len(reads) > 1:
        pairs = [(a, b) for i, a in enumerate(reads) for j, b in enumerate(reads) if i != j]
        a, b = max(pairs, key=lambda pair: overlap(*pair))
        reads.remove(a)
        reads.remove(b)
        reads.append(a + b[overlap(a, b) :])
    return reads[0]


EMISSION = {
    "island": {"A": 0.15, "C": 0.35, "G": 0.35, "T": 0.15},
    "ocean": {"A": 0.32, "C": 0.18, "G": 0.18, "T": 0.32},
}


@case("ATATTACGCGGCGCCGATTATA", "GGCACTGAA")
def viterbi_segments(dna, stay=0.85):
    best = {state: (math.log(0.5 * emit[dna[0]]), [state]) for state, emit in EMISSION.items()}
    for base in dna[1:]:
        step = {}
        for state, emit in EMISSION.items():
            score, path = max(
                (logp + math.log(stay if before == state else 1 - stay), trail)
                for before, (logp, trail) in best.items()
            )
            step[state] = (score + math.log(emit[base]), [*path, state])
        best = step
    _, path = max(best.values())
    return [(state, len(list(run))) for state, run in groupby(path)]


@case({"oak": 40, "ash": 25, "elm": 3, "yew": 0}, {"cod": 12, "eel": 12})
def diversity_indices(counts):
    total = sum(counts.values())
    shares = [n / total for n in counts.values() if n > 0]
    shannon = -sum(p * math.log(p) for p in shares)
    simpson = 1 - math.fsum(p * p for p in shares)
    evenness = shannon / math.log(len(shares)) if len(shares) > 1 else 0.0
    return shannon, simpson, evenness


@case(Call([5.1, 4.9, 5.6, 5.8, 6.0], [4.1, 4.5, 4.4, 5.0]), Call([12, 15, 11], [14, 19, 17, 21]))
def welch_t(a, b):
    va = statistics.variance(a) / len(a)
    vb = statistics.variance(b) / len(b)
    t = (statistics.mean(a) - statistics.mean(b)) / math.sqrt(va + vb)
    df = (va + vb) ** 2 / (va**2 / (len(a) - 1) + vb**2 / (len(b) - 1))
    return t, df


@case([[8, 2], [1, 5]], [[12, 15], [14, 11]])
def fisher_exact(table):
    (a, b), (c, d) = table
    row, column, n = a + b, a + c, a + b + c + d

    def probability(k):
        return math.comb(row, k) * math.comb(n - row, column - k) / math.comb(n, column)

    observed = probability(a)
    possible = range(max(0, row + column - n), min(row, column) + 1)
    return sum(p for p in map(probability, possible) if p <= observed * (1 + 1e-9))


def average_ranks(values):
    places = defaultdict(list)
    for place, value in enumerate(sorted(values), 1):
        places[value].append(place)
    return [statistics.fmean(places[value]) for value in values]


@case(Call([86, 97, 99, 100, 101], [2, 20, 28, 27, 50]), Call([1.5, 1.5, 3, 4], [9, 7, 7, 1]))
def spearman(xs, ys):
    assert len(xs) == len(ys), "samples must be paired"
    rx = average_ranks(xs)
    ry = average_ranks(ys)
    return statistics.correlation(rx, ry)


@case(Call([3.1, 2.7, 4.4, 3.9, 5.2, 2.2, 3.3], 0), Call([120, 135, 99, 160, 142], 5))
def bootstrap_median(sample, seed, repeats=200):
    rng = random.Random(seed)
    medians = []
    for _ in range(repeats):
        medians.append(statistics.median(rng.choices(sample, k=len(sample))))
    medians.sort()
    return medians[int(0.025 * repeats)], medians[int(0.975 * repeats)]


@case([(6, True), (6, False), (7, True), (10, True), (13, False)], [(2.5, True), (4.0, False)])
def kaplan_meier(patients):
    at_risk = len(patients)
    survival = 1.0
    curve = []
    for time, group in groupby(sorted(patients), key=lambda p: p[0]):
        events = [died for _, died in group]
        if any(events):
            survival *= 1 - sum(events) / at_risk
            curve.append((time, survival))
        at_risk -= len(events)
    return curve


@case([0.01, 0.04, 0.03, 0.005, 0.6], [0.2, 0.001])
def adjust_p_values(p_values):
    """Benjamini-Hochberg."""
    p = np.asarray(p_values)
    order = np.argsort(p)
    scaled = p[order] * len(p) / np.arange(1, len(p) + 1)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.clip(adjusted, 0, 1).tolist()


@case(Call([1, 0, 1, 1, 0], [0.9, 0.4, 0.35, 0.8, 0.1]), Call([0, 1, 0], [0.5, 0.5, 0.2]))
def roc_auc(labels, scores):
    positives = [s for s, label in zip(scores, labels, strict=True) if label]
    negatives = [s for s, label in zip(scores, labels, strict=True) if not label]
    if not positives or not negatives:
        return math.nan
    wins = sum((p > n) + 0.5 * (p == n) for p in positives for n in negatives)
    return wins / (len(positives) * len(negatives))


@case(
    Call([((1.4, 0.2), "a"), ((1.3, 0.3), "a"), ((4.7, 1.4), "b"), ((4.5, 1.5), "b")], (4.0, 1.0)),
    Call([((0, 0, 1), "low"), ((5, 5, 4), "high"), ((1, 0, 0), "low")], (1, 1, 1), 1),
)
def nearest_neighbour_vote(training, query, k=3):
    nearest = sorted(training, key=lambda row: math.dist(row[0], query))[:k]
    votes = {}
    for features, label in nearest:
        votes[label] = votes.get(label, 0) + 1 / (math.dist(features, query) + 1e-9)
    return max(votes, key=votes.get)


@case(Call([112, 118, 132, 129, 141, 148, 155], 3), Call([9.5, 9.1, 8.4, 8.6], 2))
def holt_forecast(series, horizon, *, alpha=0.5, beta=0.3):
    level, trend = series[0], series[1] - series[0]
    for value in series[1:]:
        previous = level
        level = alpha * value + (1 - alpha) * (level + trend)
        trend = beta * (level - previous) + (1 - beta) * trend
    return [round(level + h * trend, 2) for h in range(1, horizon + 1)]


@case(Call(np.sin(np.arange(60) * 0.5), 0.5, 5), Call(np.array([0, 3, 1, 4, 0, 0, 2, 0]), 2, 3))
def find_peaks(signal, height, separation):
    middle = signal[1:-1]
    mask = (middle > signal[:-2]) & (middle >= signal[2:]) & (middle >= height)
    candidates = np.flatnonzero(mask) + 1
    peaks = []
    for i in sorted(candidates, key=lambda i: -signal[i]):
        if all(abs(i - j) >= separation for j in peaks):
            peaks.append(int(i))
    return sorted(peaks)
