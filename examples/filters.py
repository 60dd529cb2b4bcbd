"""Measuring an audio equaliser. Each item is a test tone, synthesised with mains hum and hiss and
passed sample by sample through its own cascade of biquad filters; the result is the gain in
decibels and the peak level of the output.
"""

import math
import random
from dataclasses import dataclass

SMALL = 25
LARGE = 3_600
RTOL = 1e-9

SAMPLE_RATE = 16_000
MAINS = 50.0


class Biquad:
    """A second-order section in transposed direct form II."""

    def __init__(self, b, a):
        self.b0, self.b1, self.b2 = b[0] / a[0], b[1] / a[0], b[2] / a[0]
        self.a1, self.a2 = a[1] / a[0], a[2] / a[0]
        self.z1 = self.z2 = 0.0

    def process(self, x):
        y = self.b0 * x + self.z1
        self.z1 = self.b1 * x - self.a1 * y + self.z2
        self.z2 = self.b2 * x - self.a2 * y
        return y


@dataclass(frozen=True)
class Band:
    kind: str
    frequency: float
    q: float = math.sqrt(0.5)
    gain_db: float = 0.0

    def design(self):
        omega = math.tau * self.frequency / SAMPLE_RATE
        cosine, alpha = math.cos(omega), math.sin(omega) / (2 * self.q)
        poles = (1 + alpha, -2 * cosine, 1 - alpha)
        if self.kind == "lowpass":
            return Biquad(((1 - cosine) / 2, 1 - cosine, (1 - cosine) / 2), poles)
        if self.kind == "highpass":
            return Biquad(((1 + cosine) / 2, -1 - cosine, (1 + cosine) / 2), poles)
        if self.kind == "notch":
            return Biquad((1.0, -2 * cosine, 1.0), poles)
        if self.kind == "peak":
            boost = 10 ** (self.gain_db / 40)
            zeros = (1 + alpha * boost, -2 * cosine, 1 - alpha * boost)
            return Biquad(zeros, (1 + alpha / boost, -2 * cosine, 1 - alpha / boost))
        raise ValueError(f"unknown kind of band: {self.kind}")


@dataclass(frozen=True)
class Tone:
    frequency: float
    level: float
    hum: float
    hiss: float
    length: int
    seed: int

    def synthesise(self):
        step, hum_step = math.tau * self.frequency / SAMPLE_RATE, math.tau * MAINS / SAMPLE_RATE
        state, samples = self.seed, []
        for i in range(self.length):
            state = (69069 * state + 1) & 0xFFFFFFFF
            noise = self.hiss * (state / 2**31 - 1)
            hum = self.hum * math.sin(hum_step * i)
            samples.append(self.level * math.sin(step * i) + hum + noise)
        return samples


def energy(samples):
    return sum(x * x for x in samples)


class Equaliser:
    def __init__(self, bands):
        self.bands = bands

    def apply(self, samples):
        # Filters hold state, so each signal needs fresh ones.
        cascade = [band.design() for band in self.bands]
        output = []
        for x in samples:
            for section in cascade:
                x = section.process(x)
            output.append(x)
        return output

    def measure(self, tone):
        dry = tone.synthesise()
        wet = self.apply(dry)
        return 10 * math.log10(energy(wet) / energy(dry)), max(abs(x) for x in wet)


def make(n, seed=0):
    rng = random.Random(seed)
    bands = [Band("highpass", 30.0), Band("notch", MAINS, q=4.0)]
    for centre in (125.0, 315.0, 800.0, 2_000.0, 4_000.0):
        bands.append(Band("peak", centre, rng.uniform(0.7, 2), rng.uniform(-9, 9)))
    bands.append(Band("lowpass", 6_500.0))
    tones = []
    for _ in range(n):
        frequency, level = 40 * 2 ** rng.uniform(0, 7.5), rng.uniform(0.1, 0.5)
        hum, hiss = rng.uniform(0, 0.1), rng.uniform(0.001, 0.05)
        length = rng.randint(1_600, 2_400)
        tones.append(Tone(frequency, level, hum, hiss, length, rng.getrandbits(32)))
    return Equaliser(bands).measure, tones
