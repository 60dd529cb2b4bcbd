"""The rules of the language, and above all those where the original crashed or lost something."""

import random
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from fl_helpers import noise, printed, problems, refusal, render, script, write
from PIL import Image

from kvass import fl
from kvass.fl import limits


@pytest.mark.parametrize(
    ("lines", "value"),
    [
        ("def v 0.1; inc v 0.1 0.1", "0.3"),
        ("def v 1.50", "1.50"),
        ("def v 1.5; multiply v 1.0", "1.50"),
        ("def v 1; divide v 3", "0." + "3" * 28),
        ("def v 20; divide v 3", "6." + "6" * 27 + "7"),
        ("def v 100; divide v 0.1", "1000"),
        ("def v 79228162514264337593543950335", "79228162514264337593543950335"),
        ("def v 1e-20; multiply v v", "0." + "0" * 28),
        ("def v -1; dec v 1e3; dec v", "-1002"),
        ("def v 0; multiply v -1", "0"),
        ("def v 2; def w 3; inc v w; multiply v w; divide v w w", "1." + "6" * 27 + "7"),
    ],
)
def test_numbers_are_decimal(lines, value):
    assert printed(f"Main:; {lines}; print v") == [value]


@pytest.mark.parametrize(
    "lines", ["def v 7e28; inc v v", "def v 1e29", "def v 1e99999999999999999999"]
)
def test_overflow_is_an_error(lines):
    assert "too large" in refusal(f"Main:; {lines}")


def test_white_space_and_colons():
    source = "\ufeff--define\ttexture  t :\tempty \r\n"
    source += "Main\t :  \r\n\tprint\ttime: 1.0 t Main2 : x\r\nMain2:\r\n"
    assert printed(source) == ["time: 1.0 t Main2 : x"]


def test_arrays_and_options_may_stand_anywhere():
    text = "Main:; arrset a 1 7; --define array a: empty 2; "
    text += "--set Import.NoImport:true; print a[1] a[i]"
    assert printed(text) == ["7 0"]


@pytest.mark.parametrize(
    "contents",
    [
        b'\xef\xbb\xbf1, 2,\r\n"3"\t\r\n4\r\n\r\n',
        b"1;2;3\n;;\n4,00;;\n",
        b"1,2,3,4,",
        b"1.000000000000000000e+00,2E+00\n3,0.4e1\n",
        b"sep=;\r\n1;2;3;4.0",
        b"1\t2\n3\t4\t\n",
    ],
)
def test_csv_arrays_as_spreadsheets_save_them(tmp_path, contents):
    write(tmp_path, a_csv=contents)
    text = f'--define array a: csv "{tmp_path}/a.csv"; Main:; arrset a a[0] 9; print ~a a[1] a[3]'
    assert printed(text) == ["4 9 4"]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("1,,2", "line 1, field 2"),
        ("1\n2;3,5", "line 2, field 2: '3,5'"),
        ("1.5", "'1.5'"),
        ('"1,000"', "'1,000'"),
        ("", "missing"),
    ],
)
def test_bad_csv(tmp_path, contents, cause):
    write(tmp_path, a_csv=contents)
    assert cause in refusal(f'--define array a: csv "{tmp_path}/a.csv"; Main:')


def test_arrange_takes_variables():
    image = noise(3, 4)
    picture = render("Main:; def c 2; setactive; gpu_arrange c 0.5", image)
    assert (picture == image[..., [0, 2, 0, 3]]).all()


def test_paths_are_relative_to_the_script_and_then_to_the_working_directory(tmp_path, monkeypatch):
    write(
        tmp_path,
        in__main_fl=(
            '--define texture a: "a b.png"; --define texture b: "b.png"; '
            "Main:; Set_t a; setactive 3; Set_t b"
        ),
    )
    a, b = noise(3, 4), noise(3, 4, seed=1)
    for name, image in [("in/a b.png", a), ("a b.png", b), ("b.png", b)]:
        Image.fromarray(image).save(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert (fl.run("in/main.fl", size=(4, 3)) == np.dstack([a[..., :3], b[..., 3]])).all()


def test_a_script_has_its_own_state_at_each_use(tmp_path):
    write(
        tmp_path, part_fl="--define array a: empty 1; Main:; print a[0] v; arrset a 0 5; gdef v 1"
    )
    text = f"--define script s: {tmp_path}/part.fl; Main:; gdef v 2; jmp s; Set_t s; print v"
    assert printed(text) == ["0 v", "0 v", "2"]


def test_once_runs_once_unless_that_would_change_the_picture():
    assert printed("Main:; Set_t F; Add_t F; F: static once; print ran") == ["ran"]
    assert not render("Main:; Set_t F; Sub_t F; F: init; rnd").any()
    assert printed("Main:; gdef i 0; Set_t F; Add_t F; F: init; inc i; print i") == ["1", "2"]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [("A || (B && C)", True), ("A || B && C", False), ("!(B || C) A # B", True), ("A B", False)],
)
def test_conditions(condition, holds):
    text = f"Main:; ~if {condition}; print yes; ~endif # done"
    assert printed(text, defines=["A"]) == ["yes"] * holds


def test_a_define_in_a_branch_counts_at_once():
    assert printed("Main:; ~if ENTRY; ~define B; ~endif; ~if B; print yes; ~endif") == ["yes"]


def test_a_file_that_two_others_include_enters_once(tmp_path):
    write(tmp_path, main_fl="~include: a.fl; ~include b.fl # why; Main:; jmp C")
    write(tmp_path, a_fl="~include lib\\c.fl", b_fl="~include lib/c.fl", lib__c_fl="C:; Set_v 1")
    assert fl.run(tmp_path / "main.fl", size=(1, 1)).all()


@pytest.mark.parametrize(
    ("text", "line", "column", "message"),
    [
        ("Main:;   mul_v 1", 2, 3, "did you mean 'Mul_v'?"),
        ("Main:; jmp Glwo; Glow:", 2, 5, "did you mean 'Glow'?"),
        ("Main:; Glow; Glow:", 2, 1, "did you mean 'jmp Glow'?"),
        ("Main:; def level 1; Set_v levle", 3, 7, "did you mean 'level'?"),
        ("--define texture paper: empty; Main:; Set_t papr", 3, 7, "did you mean 'paper'?"),
        ("--defien texture t: empty; Main:", 1, 1, "did you mean '--define'?"),
        ("--define textur t: empty; Main:", 1, 10, "did you mean 'texture'?"),
        ("--define texture t: emtpy; Main:", 1, 21, "did you mean 'empty'?"),
        ("Main: statik", 1, 7, "did you mean 'static'?"),
        ("~inlcude a.fl; Main:", 1, 1, "did you mean '~include'?"),
        ("main:", 1, 1, "no function Main"),
        ("Flip; Main:", 1, 1, "outside any function"),
        ("Main:; --define texture t: empty; Flip", 3, 1, "outside any function"),
        ("Main:; circle 1 2 3", 2, 1, "lacks its argument 'v'"),
        ("Main:; box1 0 0 0 1 1 1", 2, 1, "lacks its argument 'unused'"),
        ("Main:; setactive 0 1 2 3 0", 2, 19, "too many"),
        ("--define array a: empty 4; Main:; Set_t a", 3, 7, "'a' is an array"),
        ("--define texture readonly t: empty; Main:; rnd t", 3, 5, "readonly"),
        ("--define array readonly a: rnd 4; Main:; arrset a 0 1", 3, 8, "readonly"),
        ("--define array a: empty 4; Main:; def i 4; print a[i]", 4, 7, "outside an array of 4"),
        ("Main:; smooth 31", 2, 8, "from 0 to 30"),
        ("Main:; rnd_gpu 1 3000000000", 2, 11, "2,147,483,647"),
        ("~include absent.fl; Main:", 1, 1, "there is no file"),
        ("Main:; ~else", 2, 1, "has no ~if"),
        ("Main:; ~if (A; ~endif", 2, 1, "lacks a ')'"),
        ("--define array a: empty 99999999999; Main:", 1, 25, "268,435,456"),
    ],
)
def test_errors_say_where_and_why(text, line, column, message):
    (problem,) = problems(text)
    assert (problem.place.line, problem.place.column) == (line, column)
    assert message in problem.message


def test_all_errors_are_reported_at_once():
    found = problems("--define texture t: what; Main:; Flpi; Set_t t; Set_v t; Unused:; Add_v")
    assert [problem.place.line for problem in found] == [1, 3, 5, 7]
    assert str(found[1]).splitlines()[1:] == ["    Flpi", "    ^"]


@pytest.mark.parametrize(
    ("text", "trap"),
    [
        ("Main:; setactive in", "switches all channels off"),
        ("Main:; gradient_v 0 1", "left to right"),
        ("Main:; rectc 0 0 1 1 1", "twice"),
        ("Main:; Add_v 1", "use Add_c_v instead"),
        ("Main:; blt i 0 F; F:", "counts as 0"),
        ("Main:; F:; inc n; def n 0", "last run of F"),
        ("Main:; ~if A || B && C; ~endif", "(A || B) && C"),
        ("Main:; # ____; Flip", "swallows the next line"),
    ],
)
def test_traps_are_pointed_at(text, trap):
    (warning,) = fl.compile(source=script(text)).warnings
    assert trap in warning.message


@pytest.mark.parametrize(
    "files",
    [
        {"main_fl": "~include other.fl; Main:", "other_fl": "~include main.fl"},
        {"main_fl": "~include other.fl x; Main:", "other_fl": "~include other.fl #type0#type0"},
        {"main_fl": "--define script s: main.fl; Main:"},
    ],
)
def test_cycles_of_files_are_refused(tmp_path, files):
    with pytest.raises(fl.ScriptError, match="cycle"):
        fl.compile(write(tmp_path, **files) / "main.fl")


def test_runaways_are_refused(monkeypatch):
    assert "never ends" in refusal("Main:; jmp F; F:; Flip; Add_t G; G:; jmp F")
    assert "nest more than" in refusal("Main:; jmp F; F:; blt 0 1 F; rnd", size=(2048, 2048))
    monkeypatch.setattr(limits, "MOST_ROUNDS", 20_000)
    assert "20,000 rounds" in refusal("Main:; gdef i 0; jmp F; F:; Flip; dec i; blt i 1 F")
    assert "change no variable" in refusal("Main:; gdef i 0; jmp F; F:; Flip; blt i 1 F")


def test_a_long_loop_runs_in_constant_space():
    def peak(rounds):
        tracemalloc.start()
        lines = printed(f"Main:; gdef i 0; jmp F; print i; F:; inc i; blt i {rounds} F")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert lines == [str(rounds)]
        return most

    peak(1)
    assert peak(limits.DEEPEST_RECURSION + 1) < peak(12_000) + 20_000


def test_deep_recursion_unwinds():
    text = "Main:; gdef i 0; gdef n 0; jmp F; print n; F:; inc i; blt i 10000 F; inc n"
    assert printed(text) == ["10000"]


def test_randomness_follows_the_seed_on_every_device(each_device):
    text = "--define texture t: urnd; --define array a: rnd 3; "
    text += "Main:; rnd; setactive 0; Set_t t; setactive 1; Add_v a[2]; urnd t"
    first, other = (render(text, size=(64, 64), seed=seed) for seed in (-5, 5))
    assert (first == render(text, size=(64, 64), seed=-5, device="cpu")).all()
    assert (first == other).mean() < 0.01


def test_noise_is_uniform_and_independent():
    text = "Main:; gdef c 0; jmp F; F:; setactive c; urnd; inc c; blt c 2 F; setactive 2 3; rnd"
    channels = render(text, size=(256, 256)).reshape(-1, 4).T
    assert np.abs(np.corrcoef([*channels, np.roll(channels[0], 1)]) - np.eye(5)).max() < 0.02
    assert all(180 < count < 340 for each in channels for count in np.bincount(each, minlength=256))


def test_random_arrays_follow_the_mask():
    text = "--define array a: urnd 6; Main:; setactive 1; rnd a; print a[0] a[1] a[2] a[3] a[4]"
    a = printed(text)[0].split()
    assert a[0] == a[2] == a[3] not in (a[1], a[4])


def test_a_file_of_nonsense_is_not_read_to_its_end():
    found = problems("Main:; " + "lorem ipsum; " * 50_000)
    assert found[-2].message == "stopped after 1,000 errors"


def test_damaged_scripts_run_or_get_a_script_error(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "conformance")
    monkeypatch.setattr(limits, "MOST_ROUNDS", 1000)
    texts = [path.read_text("utf-8") for path in sorted(Path().glob("*.fl"))]
    splinters = [*'~[]:#"()!.-\t\n 0\x00²', "__", "--set ", "--define ", "~if ", "in", "9" * 40]
    chance, refused = random.Random(0), 0
    for _ in range(2000):
        text = chance.choice(texts)
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(splinters) + text[at + chance.randrange(4) :]
        try:
            fl.compile(source=text).rehearse()
        except fl.ScriptError as error:
            refused += ": error: " in str(error)
    assert 1000 < refused < 2000
