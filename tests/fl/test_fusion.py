"""Fusion changes no byte, and keeps kernels few, reusable and bounded."""

import os
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from fl_helpers import noise, render, script

from kvass import fl
from kvass.fl import instructions, program
from kvass.fl.fusion import kernels, launches
from kvass.fl.instructions import control, pointwise
from kvass.fl.table import USERS, Kind

PAINTERS = [
    each
    for each in instructions.table().values()
    if each.is_original and each.group not in (control.GROUP, USERS)
]
GROUPS = sorted({each.group for each in PAINTERS})
SCRIPTS = int(os.environ.get("KVASS_TESTS_FL_SCRIPTS", 12))


def random_line(chance, textures):
    channels = " ".join(map(str, chance.sample(range(4), chance.randint(1, 4))))
    if chance.random() < 0.15:
        return f"setactive {chance.choice(['', '', *textures])} {channels}"
    if chance.random() < 0.05:
        return f"arrange {channels}"
    group = chance.choice([*GROUPS, *[pointwise.GROUP] * 6])
    instruction = chance.choice([each for each in PAINTERS if each.group == group])
    words = [instruction.name]
    for parameter in instruction.parameters:
        if parameter.kind is Kind.NUMBER and parameter.name in ("s", "k", "n"):
            words.append(chance.randint(1, 3))
        elif parameter.kind is Kind.NUMBER:
            words.append(chance.choice([0.5, 0.25, 1, "i", round(chance.uniform(-0.2, 1.3), 3)]))
        elif parameter.kind is not Kind.BUFFER:
            words.append("points" if parameter.kind is Kind.ARRAY else chance.choice(textures))
    return " ".join(map(str, words))


def random_script(chance):
    lines = ["--define texture a: rnd", "--define texture b: empty", "--define array points: rnd 9"]
    textures = ["in", "a", "b"]
    for name in ("F", "Loop", "Main"):
        lines += [f"{name}:", *["gdef i 0.1", "jmp Loop"] * (name == "Main")]
        lines += (random_line(chance, textures) for _ in range(chance.randint(2, 6)))
        lines += ["inc i 0.3", "blt i 0.6 Loop"] * (name == "Loop")
        textures += ["F"] * (name == "F")
    return "\n".join([*lines, "setactive 0 1 2 3", "Add_t a", "Add_t b", "Add_t in"])


@pytest.mark.parametrize("seed", range(SCRIPTS))
def test_random_scripts_give_the_same_bytes_fused_and_unfused(seed, everywhere, monkeypatch):
    chance = random.Random(seed)
    source = random_script(chance)
    image = noise(chance.choice([1, 1, 3]), chance.randint(1, 24), chance.randint(1, 50))
    compiled = fl.compile(source=source)
    with monkeypatch.context() as patch:
        patch.delenv("KVASS_LANES", raising=False)
        unfused = compiled(image, seed=seed, device="cpu", fuse=False)
    assert (compiled(image, seed=seed) == unfused).all(), source
    if everywhere == "scalar":
        monkeypatch.setattr(program, "_WORTH_TAILORING", -1)
        assert (compiled(image, seed=seed) == unfused).all(), source


@pytest.fixture
def launched(monkeypatch):
    """The passes that run on a picture, as opposed to those that make tables."""
    passes, run = [], launches.Schedule.run

    def spy(self, *args, **kwargs):
        passes.extend(self.passes if self.results[0].shape[-1] == 4 else [])
        return run(self, *args, **kwargs)

    monkeypatch.setattr(launches.Schedule, "run", spy)
    return passes


def operations(each):
    return [term.op for term in each.kernels.recipe.terms]


def test_a_long_run_on_one_byte_is_one_table(launched):
    text = "Main:; setactive 0; " + "Add_v 0.3; Flip; SelfMul; " * 200
    image = noise(8, 8)
    fused = render(text, image)
    (only,) = launched
    assert operations(only).count("lookup") == 1
    assert operations(only).count("apply") <= 2
    assert (fused == render(text, image, fuse=False)).all()


def test_dead_channels_and_repeated_work_drop_out(launched):
    render("Main:; setactive F 0 1 2 3; Mul_t F; arrange 1 1 1 1; F:; blur_xy in 3", noise(8, 8))
    (only,) = launched
    assert operations(only).count("window") == 1


def test_new_numbers_and_sizes_need_no_new_kernel(launched):
    text = "Main:; Mul_v {0}; Add_v {1}; Flip; circle {0} {1} 0.3 1; "
    text += "blur_xy in {2}; Add_t N; smooth {2}"
    text += "; N:; rnd; gradient_v {0} {1}"
    render(text.format(0.3, 0.7, 2), noise(9, 11))
    first = [each.kernels for each in launched]
    for numbers in [(1, 0, 5), (0.5, 0.5, 1)]:
        launched.clear()
        render(text.format(*numbers), noise(16, 16), seed=4)
        assert [each.kernels for each in launched] == first


@pytest.mark.parametrize(
    "line",
    [
        "Mul_v 0.5",
        "Mul_v 0.37",
        "Mul_v 0.8",
        "Add_c_v 0.11",
        "Sub_c_v 0.4",
        "smooth 8",
        "blur_xy in 8",
        "blur_xy in 12",
        "blur_x in 2.5",
    ],
)
def test_a_plan_that_is_tailored_to_its_numbers_gives_the_same_bytes(line, monkeypatch):
    monkeypatch.setattr(program, "_WORTH_TAILORING", -1)
    compiled, image = fl.compile(source=f"Main:\n{line}"), noise(300, 300)
    assert (compiled(image) == compiled(image)).all()


def test_a_kept_plan_serves_other_images_and_prints_again(each_device):
    lines = []
    compiled = fl.compile(source=script("Main:; print hello; arrange 2 1 0"), log=lines.append)
    for seed in range(3):
        image = noise(5, 7, seed=seed)
        assert (compiled(image) == image[..., [2, 1, 0, 3]]).all()
    assert lines == ["print: hello"] * 3


def test_rows_that_repeat_are_right_across_bands_and_slices(monkeypatch):
    monkeypatch.setattr(kernels, "_WORTH_OPTIMISING", 0)
    text = "Main:; gradient_v 0 1; Max_t A; Max_t B; "
    text += "A:; rect 0.1 0.2 0.5 0.3 0.9; B:; box 0.4 0.4 0.5 0.3 0.6 1 1"
    size = (203, 301, 4)
    assert (render(text, size=size) == render(text, size=size, fuse=False)).all()


def test_memory_does_not_grow_with_the_length_of_a_script(monkeypatch):
    monkeypatch.setenv("KVASS_LANES", "8")  # so that no later run compiles anything

    def peak(rounds):
        text = f"Main:; gdef i 0; jmp Loop; Loop:; Add_t N; inc i; blt i {rounds} Loop; N:; urnd"
        tracemalloc.start()
        render(text, size=(256, 256))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(100), peak(600)
    assert peak(600) < peak(100) + 2 * 256 * 256 * 4


def test_the_rounds_of_a_long_loop_share_their_kernels(launched):
    text = "Main:; gdef i 0; jmp Loop; Loop:; setactive 1; "
    text += "circle i 0.5 0.2 0.1; inc i 0.002; blt i 1 Loop"
    picture = render(text, size=(16, 16))
    assert len(launched) > 5
    assert len({each.kernels for each in launched}) <= 3
    assert (picture == render(text, size=(16, 16), fuse=False)).all()


def test_threads_may_share_a_program():
    compiled = fl.compile(source=script("Main:; blur_xy in 3; Flip"))
    images = [noise(200, 200, seed=seed) for seed in range(4)] * 20
    expected = [compiled(image) for image in images[:4]] * 20
    with ThreadPoolExecutor(4) as pool:
        assert all(
            (a == b).all() for a, b in zip(pool.map(compiled, images), expected, strict=True)
        )
