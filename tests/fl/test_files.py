"""The original's compiled programs and resource packs, sound and damaged."""

import contextlib
import gzip
import io
import json
import random
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fl_helpers import noise, script, write
from PIL import Image

from kvass import FormatError, fl
from kvass.fl import limits
from kvass.fl.files import packs
from kvass.fl.files.flc import writer

FOLDER = Path(__file__).parent / "conformance"
CASES = json.loads((FOLDER / "cases.json").read_text())
COMPILED = sorted(FOLDER.glob("*.flc"))
INFO = "<ResourcePackInfo><Name>n</Name><UnpackerConfig>{}</UnpackerConfig></ResourcePackInfo>"


def assert_picture(path, case):
    image = case["input"] and FOLDER / case["input"]
    picture = fl.run(path, image, size=(case["width"], case["height"]), log=len)
    expected = np.asarray(Image.open(FOLDER / case["expected"]).convert("RGBA"))
    assert np.abs(picture.astype(int) - expected).max() <= case["tolerance"], case["script"]


@pytest.mark.parametrize("path", COMPILED, ids=lambda path: path.name)
def test_the_originals_compiled_programs(path):
    assert_picture(path, next(case for case in CASES if case["script"] == f"{path.stem}.fl"))


def test_a_script_that_is_built_keeps_its_picture(tmp_path):
    refused = []
    for number, case in enumerate(CASES):
        try:
            data = writer.encode(fl.compile(FOLDER / case["script"]).script, zipped=number % 2)
        except FormatError as error:
            refused += [problem.message for problem in error.problems]
            continue
        (tmp_path / "a.flc").write_bytes(data)
        assert writer.encode(fl.compile(tmp_path / "a.flc").script, zipped=number % 2) == data
        if number % 9 == 0:
            assert_picture(tmp_path / "a.flc", case)
    assert len(refused) < len(CASES) / 8
    assert all("csv" in message or "7 digits" in message for message in refused)


def test_build(kvass, tmp_path):
    Image.fromarray(noise(2, 2) // 128).save("sample.png")
    head = '--define texture w: wfc "sample.png" 2 4 4 true true 1 0 0; --define array u: urnd 8'
    body = "Main:; def i 0; setactive r g; blend add w 0xff8000; Add_v -0.5; worley u 2 u[u[i]]"
    write(
        tmp_path, a_fl=f"{head}; {body.replace('u[u[i]]', 'u[e[e[i]]]')}; --define array e: empty 1"
    )
    assert kvass("build a.fl -o a.flc --zip").exit_code == 0
    expected = fl.run("a.fl", size=(4, 4))
    Path("sample.png").unlink()
    assert kvass("run a.flc --size 4x4").exit_code == 0
    assert np.array_equal(Image.open("a.png"), expected)

    write(
        tmp_path, b_fl="--set Precision:float; --define parameter p: 1; Main:; rnd_gpu 31415926 é"
    )
    before, result = Path("a.flc").read_bytes(), kvass("build b.fl -o a.flc")
    assert result.output.count("cannot hold") == 4
    assert Path("a.flc").read_bytes() == before


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data))
        data[at : at + chance.choice([0, 1, 1, 1, 4, 4])] = chance.choice(
            [
                chance.randbytes(1),
                chance.randbytes(1),
                struct.pack("<i", chance.choice([-1, 2**31 - 1])),
            ]
        )
    return bytes(data)


def test_damaged_programs_are_format_errors(tmp_path):
    chance, path, refused = random.Random(0), tmp_path / "a.flc", 0
    programs = [fl.compile(each).script for each in COMPILED]
    samples = [writer.encode(each, zipped=zipped) for each in programs for zipped in (0, 0, 1)]
    for sample in samples:
        for _ in range(30):
            path.write_bytes(mutated(sample, chance))
            try:
                fl.compile(path)
            except FormatError:
                refused += 1
        path.write_bytes(sample[: chance.randrange(len(sample))])
        with pytest.raises(FormatError, match=r"truncated|damaged"):
            fl.compile(path)
    assert refused > 20 * len(samples)


def test_damaged_scripts_are_script_errors(monkeypatch):
    monkeypatch.setattr(limits, "MOST_ROUNDS", 1000)
    monkeypatch.chdir(FOLDER)
    paths = [*FOLDER.glob("*.fl"), *(FOLDER.parents[2] / "examples/fl").rglob("*.fl")]
    chance, texts, refused = random.Random(0), [path.read_text() for path in sorted(paths)], 0
    words = sorted({word for text in texts for word in text.split()} | set('\n:[]%~"\0é'))
    for _ in range(800):
        parts = chance.choice(texts).split(" ")
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(parts))
            parts[at] = chance.choice(["", parts[at]]) + chance.choice(words)
        try:
            fl.compile(source=" ".join(parts)).rehearse()
        except fl.ScriptError as error:
            refused += bool(str(error))
    assert 400 < refused < 800


def test_newer_and_oversized_programs(tmp_path, monkeypatch):
    sound = writer.encode(fl.compile(source="Main:").script, zipped=True)
    (tmp_path / "new.flc").write_bytes(sound.replace(b"0.0.1.56", b"0.0.1.57"))
    with pytest.raises(FormatError, match="newer"):
        fl.compile(tmp_path / "new.flc")
    monkeypatch.setattr(limits, "MOST_FLC_WORDS", 100)
    with pytest.raises(FormatError, match="too large"):
        writer.encode(fl.compile(source="Main:" + "\nAdd_v 1" * 60).script)
    monkeypatch.setattr(limits, "LARGEST_FLC", 1 << 20)
    head, bomb = sound[5 : sound.index(b"\x1f\x8b") - 4], gzip.compress(bytes(50 << 20), 1)
    fields = head + struct.pack("<i", len(bomb)) + bomb
    (tmp_path / "big.flc").write_bytes(struct.pack("<Bi", 13, len(fields)) + fields)
    tracemalloc.start()
    with pytest.raises(FormatError, match="limit"):
        fl.compile(tmp_path / "big.flc")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


def archive(config, entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, contents in {"Info.xml": INFO.format(config), **entries}.items():
            zipped.writestr(name, contents)
    return file.getvalue()


def test_pack_and_unpack(kvass, tmp_path):
    write(
        tmp_path,
        art__a_fl="~include sub/part.fl; Main:; jmp Part",
        art__sub__part_fl="Part:; Set_v 1",
    )
    write(
        tmp_path, art__notes_txt="hello", art__inner_flres=archive("default", {"x\\y.txt": "deep"})
    )
    line = "pack art --export-fl -n <a&b> -u flc2tex+flc;flres+flres;default+txt"
    assert kvass(line).exit_code == kvass("unpack art.flres -o out").exit_code == 0
    names = {path.as_posix() for path in Path("out").rglob("*.*")}
    assert names == {"out/a.png", "out/notes.txt", "out/inner/x/y.txt"}
    assert np.array_equal(Image.open("out/a.png"), np.full((512, 512, 4), 255))
    Path("out/notes.txt").write_text("mine")
    assert "--overwrite" in kvass("unpack art.flres -o out").output
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("config", "entries", "cause"),
    [
        *(
            ("default", {name: "x"}, "out of")
            for name in ("../x", "a/../../x", "..\\x", "/x", "C:x", ".. /x", "link/x")
        ),
        ("flres", {"...flres": archive("default", {"x": "x"})}, "out of"),
        ("fl2flc", {"a.fl": script('--define texture t: "{secret}"; Main:')}, "not in the pack"),
        ("default", {"a": "x", "a/b": "x"}, "damaged"),
        ("default", {"big": bytes(1 << 20)}, "at most"),
        ("run", {}, "unpacker"),
    ],
)
def test_bad_packs_write_nothing(tmp_path, monkeypatch, config, entries, cause):
    monkeypatch.setattr(limits, "LARGEST_PACK", 1 << 19)
    Image.new("L", (1, 1)).save(secret := tmp_path / "secret.png")
    entries = {n: c.format(secret=secret) if type(c) is str else c for n, c in entries.items()}
    write(tmp_path, a_flres=archive(config, entries), out__old_txt="")
    (tmp_path / "out/link").symlink_to(tmp_path)
    before = sorted(tmp_path.glob("*")), sorted(tmp_path.glob("out/*"))
    with pytest.raises(FormatError, match=cause):
        packs.unpack(tmp_path / "a.flres", tmp_path / "out")
    assert (sorted(tmp_path.glob("*")), sorted(tmp_path.glob("out/*"))) == before


def test_damaged_packs_are_format_errors_or_sound(tmp_path):
    chance, sound = random.Random(0), archive("default", {"a.txt": "hello" * 20})
    for number in range(100):
        write(tmp_path, a_flres=mutated(sound, chance))
        with contextlib.suppress(FormatError):
            for path in packs.unpack(tmp_path / "a.flres", tmp_path / str(number)):
                assert path.read_text() == "hello" * 20
