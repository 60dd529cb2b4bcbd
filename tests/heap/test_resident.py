import copy
from dataclasses import dataclass, field

import numpy as np
import pytest
from oracle import assert_same

import kvass

pytestmark = pytest.mark.usefixtures("each_device")

COUNT = 100


@dataclass
class Model:
    dt: float
    weights: list = field(default_factory=lambda: [1.0, 2.0])

    def drift(self, particle):
        particle.x += particle.v * self.dt * self.weights[-1]


@dataclass
class Settings:
    gain: float


@dataclass
class Particle:
    x: float
    v: float
    settings: Settings
    other: "Particle | None" = None
    trail: list = field(default_factory=list)


def world():
    settings = Settings(1.0)
    particles = [Particle(n, n % 7 - 3.0, settings) for n in range(COUNT)]
    for index, particle in enumerate(particles):
        particle.other = particles[index - 1]
    return Model(0.5), particles


def kick(particle):
    particle.v += (particle.other.x - particle.x) * particle.settings.gain
    return particle.v


def record(particle):
    particle.trail.append((particle.x, Settings(particle.v)))


def positions(particles):
    return [particle.x for particle in particles]


def run_both(script):
    """`script(map, model, particles)` must do the same with either map."""
    ours, theirs = world(), world()
    expected = script(lambda *args: list(map(*args)), *theirs)
    before = positions(ours[1])
    with kvass.resident(*ours):
        found = script(kvass.map, *ours)
        assert positions(ours[1]) == before
    assert_same((found, ours), (expected, theirs))


def test_several_functions_share_the_state():
    def script(map, model, particles):
        return [map(fn, particles) for _ in range(3) for fn in (model.drift, kick, record)]

    run_both(script)


def test_small_parts_are_read_again_at_each_call():
    def script(map, model, particles):
        for model.dt in (0.5, 0.25, 2, 0.125):
            model.weights.append(model.dt * 3)
            map(model.drift, particles)

    run_both(script)


def test_a_small_root_that_the_items_refer_to_is_read_again():
    _, particles = world()
    expected = copy.deepcopy(particles)
    with kvass.resident(particles, particles[0].settings):
        for gain in (1.0, 0.5, 0.25):
            particles[0].settings.gain = expected[0].settings.gain = gain
            assert kvass.map(kick, particles) == list(map(kick, expected))


def test_a_later_function_may_widen_a_type():
    def label(particle):
        particle.v = None if particle.x > 50 else 2**63

    def script(map, model, particles):
        map(model.drift, particles)
        map(label, particles)
        return map(lambda particle: particle.v and particle.v - 1 + particle.x, particles)

    run_both(script)


def test_a_selection_of_resident_items():
    def script(map, model, particles):
        map(model.drift, particles)
        map(model.drift, particles[10:20])
        return map(kick, particles), map(lambda particle: particle.x, particles[::-3])

    run_both(script)


def test_parts_change_owner_between_calls():
    def push(particle):
        particle.other.v += 1

    def script(map, model, particles):
        for _ in range(2):
            map(lambda particle: particle.trail.append(particle.x), particles)
            map(push, particles[10:11])
            map(lambda particle: particle.trail.append(particle.v), particles[::-1])

    run_both(script)


def test_resident_objects_may_come_to_hold_others():
    def adopt(particle, settings):
        particle.trail.append(settings)
        return particle.trail

    def script(map, model, particles):
        guests = [[n] for n in range(COUNT)]
        map(adopt, particles, guests)
        return map(lambda particle: particle.trail[0][0], particles), guests

    run_both(script)


def test_the_heap_grows_when_it_is_full():
    def script(map, model, particles):
        for _ in range(4):
            map(lambda particle: particle.trail.extend([particle.x] * 600), particles)

    run_both(script)


def test_other_arguments_are_written_back_at_once():
    model, particles = world()
    with kvass.resident(model):
        kvass.map(model.drift, particles)
        assert particles[1].x == -1
        particles[1].x = 10
        kvass.map(model.drift, particles)
    assert particles[1].x == 8


def test_sync_writes_back_and_allows_changes():
    model, particles = world()
    with kvass.resident(model, particles) as block:
        kvass.map(model.drift, particles)
        block.sync()
        assert particles[1].x == -1
        particles[1].x = 10
        kvass.map(model.drift, particles)
        assert particles[1].x == 10
    assert particles[1].x == 8


@pytest.mark.parametrize(
    "meddle", [lambda ps: setattr(ps[70], "v", 9.0), lambda ps: ps.reverse(), lambda ps: ps.pop()]
)
def test_a_change_on_the_host_is_an_error_and_nothing_is_written(meddle):
    model, particles = world()
    with pytest.raises(kvass.Error, match="changed on the host"), kvass.resident(model, particles):
        kvass.map(model.drift, particles)
        meddle(particles)
    assert set(positions(particles)) <= set(range(COUNT))
    assert all(type(x) is int for x in positions(particles))


def test_a_failed_call_leaves_the_earlier_ones_in_place():
    def risky(particle):
        particle.x = -1.0
        return 1 / particle.v

    def script(map, model, particles):
        map(model.drift, particles)
        if map is kvass.map:
            with pytest.raises(ZeroDivisionError):
                map(risky, particles)
            with pytest.raises(kvass.CompileError):
                map(lambda particle: open(particle.x), particles)
        return map(kick, particles)

    run_both(script)


def test_resident_arrays():
    def decay(row):
        row[0] = row[0] / 2 + row[1]

    grid, a, b = np.ones((COUNT, 2)), np.arange(float(COUNT)), np.empty(COUNT)
    with kvass.resident(grid, a, b):
        for _ in range(2):
            kvass.map(decay, grid)
            kvass.map(lambda x, row: x + row[0], a, grid, out=b)
            kvass.map(lambda x: x * 2, b, out=a)
        assert kvass.map(lambda x: x, grid[:2, 0]) == [1.75, 1.75]
    np.testing.assert_array_equal(a, ((np.arange(COUNT) + 1.5) * 2 + 1.75) * 2)
