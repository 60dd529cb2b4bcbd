"""Users' own instructions and checks, in Python."""

import math

import numpy as np
import pytest
from fl_helpers import noise, refusal, render, script

import kvass
from kvass import fl
from kvass.fl import table

GAIN = 0.5
LEVELS = [0.0, 0.5, 1.0]


def test_a_formula_gives_a_family_that_fuses(everywhere):
    @fl.instruction
    def Screen(u, a):
        """Lightens."""
        return 1 - (1 - u) * (1 - a)

    image = noise(9, 20)
    u = image / np.float32(255)
    assert (
        render("Main:; Screen_c_t in", image) == ((1 - (1 - u) * (1 - u)) * 255).astype(int)
    ).all()
    text = "Main:; Flip; Screen_v 0.3; Screen_t in; Screen_c_v 2; Add_v 0.1"
    assert (render(text, image) == render(text, image, fuse=False)).all()
    assert table.INSTRUCTIONS["Screen_c_t"].signature == "E"
    assert "needs a number" in refusal("Main:; Screen_v in")


def test_a_formula_may_use_ordinary_python(everywhere):
    @fl.instruction(name="Odd")
    def odd(u, a, b):
        if u < 0.25:
            return 0
        return max(math.sqrt(u) * a, min(u, b))

    image = noise(9, 20)
    u = image / 255
    expected = np.where(u < 0.25, 0, np.maximum(np.sqrt(u) * 0.7, np.minimum(u, 0.6))) * 255
    assert np.abs(render("Main:; Odd_vv 0.7 0.6", image) - expected).max() < 1.001


def test_an_annotated_formula_reads_other_pixels(everywhere):
    @fl.instruction
    def shear(at: fl.Position, p: fl.Old, c: fl.Channel, source: fl.Sampler, by: fl.Whole):
        return p if c == 3 else source.at(at.x + at.y * by, at.y) + 256

    image = noise(5, 20)
    y, x = np.indices((5, 20))
    expected = np.dstack([image[y, (x - 2 * y).clip(0), :3], image[..., 3]])
    assert (render("Main:; shear in -2", image) == expected).all()


def test_a_changed_global_is_noticed(monkeypatch):
    @fl.instruction
    def Gain(u):
        return GAIN

    compiled = fl.compile(source=script("Main:; Gain"))
    assert compiled(size=(1, 1)).max() == 127
    monkeypatch.setitem(globals(), "GAIN", 1.0)
    assert compiled(size=(1, 1)).max() == 255


def test_an_exception_names_its_line_and_only_real_pixels_raise(everywhere):
    @fl.instruction
    def Picky(u):
        if u > 0.9:
            raise ValueError(f"{u} is too bright")
        return math.log(u + 1)

    assert render("Main:; Set_v 0.5; Picky; Picky; Picky", size=(40, 3)).all()
    line = Picky.__code__.co_firstlineno + 3
    with pytest.raises(kvass.Error, match=f"Picky raised ValueError, at line {line} of"):
        render("Main:; gradient_v 0 1; Picky", size=(40, 3))


def test_what_cannot_be_an_instruction():
    with pytest.raises(kvass.Error, match="already has an instruction Add_v"):
        fl.instruction(name="Add")(lambda u, a: u)
    with pytest.raises(kvass.Error, match="'gain' needs one too"):

        @fl.instruction
        def half_annotated(p: fl.Old, gain):
            return p

    @fl.instruction
    def Listed(u):
        return LEVELS[int(u * 2)]

    with pytest.raises(kvass.CompileError, match=r"kvass\.fl\.Array"):
        render("Main:; Listed")


def test_host_instructions(each_device):
    @fl.host_instruction
    def roll(pixels, source: np.ndarray, by: int, out: bytearray):
        out[0] = pixels[0, 0, 0]
        return np.roll(source, by, axis=1)

    image, lines = noise(3, 4), []
    text = "--define array a: empty 1; Main:; setactive 2; roll in 1 a; print a[0]"
    picture = render(text, image, log=lines.append)
    assert (picture == np.dstack([np.roll(image[..., 0], 1, 1), image[..., 1:]])).all()
    assert lines == [f"print: {image[0, 0, 0]}"]


def test_a_host_instruction_runs_on_every_call_and_its_errors_have_a_line():
    calls = []

    @fl.host_instruction
    def count(pixels, step):
        calls.append(1 / step)
        pixels[:] = len(calls)

    compiled = fl.compile(source=script("Main:; count 1"))
    assert [compiled(size=(1, 1)).max() for _ in range(2)] == [1, 2]
    assert "count raised ZeroDivisionError" in refusal("Main:; count 0")


def test_checks():
    @fl.check
    def no_flips(statement):
        return "use arrange" if statement.instruction.name == "Flip" else None

    assert refusal("Main:; Set_v 1; Unused:; Flip") == "use arrange"
