"""Parameters, named outputs, deep files, batches and the edit loop."""

import io
import pickle
import time
from html.parser import HTMLParser
from pathlib import Path
from urllib.request import urlopen

import imagecodecs
import numpy as np
import pytest
import tifffile
from fl_helpers import noise, refusal, render, script, write
from PIL import Image, ImageCms, ImageOps

import kvass as package
from kvass import fl
from kvass.fl import jobs
from kvass.fl.files import decoding, encoding
from kvass.fl.fusion import kernels, launches

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
MATERIAL = """--define parameter level: 0.25; --define parameter tint: 0xff8000
Main:; output height grey Height; fill tint; output albedo rgb; Height:; fill level"""


def test_parameters_change_no_kernel():
    program = fl.compile(source=script(MATERIAL))
    assert program.parameters == {"level": 0.25, "tint": "0xff8000"}
    height, albedo = program.outputs(size=(3, 2)).values()
    assert (height.tolist(), albedo[0, 0].tolist()) == ([[64] * 3] * 2, [255, 128, 0])
    built = kernels.kernels_for.cache_info().misses
    for tint in ("#0000FF", (0, 0, 1)):
        changed = program.outputs(size=(3, 2), parameters={"level": 1, "tint": tint})
        assert (changed["height"][0, 0], changed["albedo"][0, 0].tolist()) == (255, [0, 0, 255])
    assert kernels.kernels_for.cache_info().misses == built


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"levle": 1}, "did you mean 'level'"),
        ({"tint": 1}, "a colour"),
        ({"level": np.nan}, "a number"),
    ],
)
def test_bad_parameters(given, cause):
    with pytest.raises(fl.ParameterError, match=cause):
        render(MATERIAL, parameters=given)
    assert "is a parameter" in refusal("--define parameter p: 1; Main:; inc p")


def test_outputs_share_their_work(monkeypatch):
    passes, run = [], launches.Schedule.run
    monkeypatch.setattr(
        launches.Schedule,
        "run",
        lambda self, *a, **k: passes.extend(self.passes) or run(self, *a, **k),
    )
    text = "Main:; output h grey H; output n rgb N; output c rgb C; H:; noise 4 4 3"
    text += "; N:; fill H; normal_map opengl 2; C:; jmp H; gradient_map 0 0 1 0xff0000"
    fl.compile(source=script(text), precision="float").outputs(size=(8, 8))
    assert [f.name for each in passes for f in each.kernels.formulas].count("_fractal") == 1


def test_outputs_and_parameters_on_the_command_line(kvass, tmp_path):
    write(tmp_path, lib__a_fl=MATERIAL, lib__b_fl="Main:; Set_v 1", lib__shared_fl="Part:")
    assert kvass("run lib -o out --size 4x2 -p level=0.5 --precision float").exit_code == 0
    assert sorted(p.name for p in Path("out").iterdir()) == [
        "a_albedo.png",
        "a_height.png",
        "b.png",
    ]
    assert np.array(Image.open("out/a_height.png")).tolist() == [[32768] * 4] * 2
    assert Image.open("out/a_albedo.png").mode == "RGB"
    assert "no parameter 'lvl'" in kvass("run lib -o out -p lvl=1").output


@pytest.mark.parametrize(("name", "dtype"), [("a.png", "u2"), ("a.tif", "u2"), ("a.tif", "f4")])
def test_deep_files_come_back_unchanged(kvass, tmp_path, name, dtype):
    pixels = np.random.default_rng(0).uniform(0, 65535, (5, 7, 4)).astype(dtype)
    if name.endswith("png"):
        Path(name).write_bytes(imagecodecs.png_encode(pixels))
    else:
        planes = np.moveaxis(pixels, 2, 0)
        tifffile.imwrite(
            name, planes, photometric="rgb", planarconfig="separate", compression="lzw"
        )
    write(tmp_path, a_fl="--set Precision:float; Main:; mirror x")
    assert kvass(f"run a.fl -i {name} -o out_{name} --bits {8 * pixels.itemsize}").exit_code == 0
    read = tifffile.imread if name.endswith("tif") else imagecodecs.imread
    assert np.array_equal(read(f"out_{name}"), pixels[:, ::-1])


def test_deep_files_are_turned_like_the_others(tmp_path):
    pixels = noise(3, 5)[..., :3]
    for orientation in range(1, 9):
        tag = 274, "H", 1, orientation, True
        tifffile.imwrite(
            tmp_path / "a.tif", pixels * np.uint16(257), photometric="rgb", extratags=[tag]
        )
        image = Image.fromarray(pixels)
        image.getexif()[274] = orientation
        expected = ImageOps.exif_transpose(image)
        assert np.array_equal(render("Main:", tmp_path / "a.tif")[..., :3], expected)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif"])
def test_a_large_profile_is_kept(tmp_path, suffix):
    profile = PROFILE + bytes(range(256)) * 300
    encoding.save(noise(4, 4), tmp_path / f"a.{suffix}", profile)
    assert Image.open(tmp_path / f"a.{suffix}").info["icc_profile"] == profile
    assert decoding.read(tmp_path / f"a.{suffix}").profile == profile


@pytest.fixture
def photos(tmp_path):
    write(
        tmp_path, a_fl="Main:; setactive r g b; invert", photos__notes_txt="", photos__sub__x_txt=""
    )
    image = Image.fromarray(noise(30, 40)[..., :3])
    image.save(tmp_path / "photos/one.JPG", icc_profile=PROFILE)
    image.save(tmp_path / "photos/sub/two.png")
    image.save(tmp_path / "photos/three.gif")
    return {path: path.read_bytes() for path in (tmp_path / "photos").rglob("*.*")}


def test_a_batch_goes_on_past_a_bad_file(kvass, photos):
    Path("photos/cut.jpg").write_bytes(Path("photos/one.JPG").read_bytes()[:-400])
    Image.open("photos/three.gif").save("photos/three.png")
    for _ in range(2):  # the second time, the results are among the photos
        result = kvass("run a.fl -i photos -o photos/out")
        assert result.exit_code == 1
        assert "cut.jpg" in result.output and "same name" in result.output
        assert "3/5 done" in result.output
    written = {str(path.relative_to("photos/out")) for path in Path("photos/out").rglob("*.*")}
    assert written == {"one.JPG", "sub/two.png", "three.png"}
    assert Image.open("photos/out/one.JPG").info["icc_profile"] == PROFILE
    assert np.array_equal(
        Image.open("photos/out/sub/two.png"), fl.run("a.fl", "photos/sub/two.png")
    )


def test_a_batch_replaces_inputs_only_when_asked(kvass, photos):
    Path("link").symlink_to("photos")
    for line in ("-i photos -o link", "-i photos/one.JPG photos/three.gif -o photos/", "-i photos"):
        assert kvass(f"run a.fl {line}").exit_code == 1
        assert {path: path.read_bytes() for path in Path.cwd().glob("photos/**/*.*")} == photos
    before = fl.run("a.fl", "photos/sub/two.png")
    assert kvass("run a.fl -i photos -o photos --overwrite").exit_code == 0
    assert np.array_equal(Image.open("photos/sub/two.png"), before)


def test_a_job_is_plain_data(tmp_path, photos):
    job = jobs.Job(tmp_path / "a.fl", tmp_path / "photos/three.gif", tmp_path / "out/a.png")
    assert jobs.render(pickle.loads(pickle.dumps(job))) == [job.target]


def test_watch_follows_every_file_and_survives_errors(kvass, tmp_path, monkeypatch):
    write(tmp_path, a_fl="~include part.fl; Main:; jmp Part")
    edits = [
        lambda: write(tmp_path, part_fl="Part:; Set_v 1"),
        lambda: write(tmp_path, part_fl="Part:; Sett_v 0.2"),
        lambda: write(tmp_path, part_fl='--define texture t: "t.png"; Part:; Set_t t'),
        lambda: Image.new("L", (1, 1), 7).save("t.png"),
        lambda: Image.new("L", (2, 2), 9).save("t.png"),
    ]
    seen, sleeps = [], iter(range(100))

    def sleep(_):
        if next(sleeps) % 2:  # after an edit, it waits once for the files to settle
            return
        seen.append(Path("a.png").exists() and Image.open("a.png").getpixel((0, 0))[0])
        if not edits:
            raise KeyboardInterrupt
        edits.pop(0)()

    monkeypatch.setattr(time, "sleep", sleep)
    assert "did you mean 'Set_v'" in kvass("run a.fl --watch --size 2x2").output
    assert seen == [False, 255, 255, 255, 7, 9]


def test_steps(kvass, tmp_path):
    write(tmp_path, a_fl="Main:; def <b> 1.5; setactive g; Set_v 1 # <script>; divide <b> 0")
    assert kvass("run a.fl --steps --size 2x2").exit_code == 1
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(Path("a.html").read_text("utf-8"))
    assert not {"b", "script"} & {name for name, _ in tags}
    assert {"<b> = 1.5", "g (1)", "Set_v 1 # <script>"} <= set(texts)
    assert any("division by zero" in text for text in texts)
    pictures = [dict(attributes)["src"] for name, attributes in tags if name == "img"]
    colours = [Image.open(urlopen(each)).getpixel((0, 0)) for each in pictures[::2]]
    assert colours == [(0, 0, 0), (0, 0, 0), (0, 255, 0)]


def test_help(kvass):
    assert "use noise instead" in " ".join(kvass("help perlin").output.split())
    assert "soft_light" in kvass("help blend").output
    assert "Mix_c_tv" in kvass("help Mix").output
    assert "voronoi" in kvass("help").output
    assert "did you mean 'voronoi'" in kvass("help vornoi").output


def test_a_result_shows_as_a_picture():
    picture = render("Main:", noise(3, 4), dtype=np.uint16)
    assert np.array_equal(Image.open(io.BytesIO(picture._repr_png_())), noise(3, 4))
    assert picture[0, 0]._repr_png_() is None
    assert (type(picture + 1), type(picture.max())) == (np.ndarray, np.uint16)


def test_a_result_is_an_array_to_compiled_python(each_device):
    picture = render("Main:", noise(3, 4))
    reds = picture[:, 0, 0].tolist()
    assert package.map(lambda row: int(row[0, 0]), picture) == reds

    def swap(y):
        old, picture[y, 0, 0] = int(picture[y, 0, 0]), y
        return old

    assert package.map(swap, range(3)) == reds
    with package.resident(picture):
        assert package.map(swap, range(3)) == [0, 1, 2]
    assert picture[:, 0, 0].tolist() == [0, 1, 2]
