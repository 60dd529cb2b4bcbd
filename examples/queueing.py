"""Staffing a call centre by discrete-event simulation. Each item is a scenario: eight hours of
random calls, a number of agents, and callers who hang up when their patience runs out. The result
is the calls answered and abandoned, the longest queue, the mean wait and the agents' utilisation.
"""

import heapq
import math
import random
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

SMALL = 22
LARGE = 1_800
RTOL = 1e-9

CLOSING_TIME = 480.0


class Event(Enum):
    ARRIVAL = auto()
    FINISH = auto()
    HANG_UP = auto()


@dataclass(frozen=True)
class Scenario:
    agents: int
    calls_per_minute: float
    mean_handling: float
    mean_patience: float
    seed: int


@dataclass
class Call:
    arrived: float
    waiting: bool = True


class Lehmer:
    MODULUS = 2**31 - 1

    def __init__(self, seed):
        self.state = seed

    def exponential(self, mean):
        self.state = self.state * 48271 % self.MODULUS
        return -mean * math.log(self.state / self.MODULUS)


class CallCentre:
    def __init__(self, scenario):
        self.scenario = scenario
        self.rng = Lehmer(scenario.seed)
        self.calendar = []
        self.queue = deque()
        self.idle = scenario.agents
        self.scheduled = self.answered = self.abandoned = self.longest_queue = 0
        self.now = self.total_wait = self.total_handling = 0.0

    def schedule(self, delay, event, call=None):
        # The serial number breaks ties, so that events and calls are never compared.
        self.scheduled += 1
        heapq.heappush(self.calendar, (self.now + delay, self.scheduled, event, call))

    def expect_call(self):
        gap = self.rng.exponential(1 / self.scenario.calls_per_minute)
        if self.now + gap < CLOSING_TIME:
            self.schedule(gap, Event.ARRIVAL)

    def answer(self, call):
        call.waiting = False
        handling = self.rng.exponential(self.scenario.mean_handling)
        self.idle -= 1
        self.answered += 1
        self.total_wait += self.now - call.arrived
        self.total_handling += handling
        self.schedule(handling, Event.FINISH)

    def arrive(self, call):
        if self.idle:
            self.answer(call)
        else:
            self.queue.append(call)
            self.longest_queue = max(self.longest_queue, len(self.queue))
            self.schedule(self.rng.exponential(self.scenario.mean_patience), Event.HANG_UP, call)

    def run(self):
        self.expect_call()
        while self.calendar:
            self.now, _, event, call = heapq.heappop(self.calendar)
            if event is Event.ARRIVAL:
                self.arrive(Call(self.now))
                self.expect_call()
            elif event is Event.FINISH:
                self.idle += 1
                if self.queue:
                    self.answer(self.queue.popleft())
            elif call.waiting:
                self.queue.remove(call)
                self.abandoned += 1


def simulate(scenario):
    centre = CallCentre(scenario)
    centre.run()
    mean_wait = centre.total_wait / max(1, centre.answered)
    utilisation = centre.total_handling / (scenario.agents * CLOSING_TIME)
    return centre.answered, centre.abandoned, centre.longest_queue, mean_wait, utilisation


def make(n, seed=0):
    rng = random.Random(seed)
    scenarios = []
    for _ in range(n):
        rate, handling, patience = rng.uniform(1, 4), rng.uniform(3, 7), rng.uniform(2, 8)
        agents = math.ceil(rate * handling * rng.uniform(0.85, 1.3))
        stream = rng.randrange(1, Lehmer.MODULUS)
        scenarios.append(Scenario(agents, rate, handling, patience, stream))
    return simulate, scenarios
