"""The instructions that Kvass adds, against SciPy, the standard library and their definitions.

A script with many outputs is one program, which keeps the number of kernels to build low.
"""

import colorsys

import numpy as np
import pytest
from fl_helpers import noise, printed, refusal, render, script
from scipy import ndimage, spatial

from kvass import fl
from kvass.fl import instructions

IMAGE = noise(21, 37)
LEVELS = IMAGE / 255
ROWS, COLUMNS = np.indices(IMAGE.shape[:2])


def outputs(lines, image=IMAGE, layout="rgba", head="--set Precision:float", **options):
    """Each line starts from the input."""
    functions = "".join(f"; F{n}:; fill in; {line}" for n, line in enumerate(lines))
    main = "".join(f"; output o{n} {layout} F{n}" for n in range(len(lines)))
    program = fl.compile(source=script(f"{head}; Main:{main}{functions}"))
    options.setdefault("dtype", np.float32)
    return dict(zip(lines, program.outputs(image, **options).values(), strict=True))


def assert_close(found, expected, tolerance):
    for line, picture in found.items():
        assert np.abs(picture - expected[line]).max() < tolerance, line


def neighbourhoods(levels, mode):
    weights = np.array([[0, -1, 0.5], [0.25, 2, 0], [-0.5, 0, 0.125]])
    spline_mode = {"wrap": "grid-wrap", "nearest": "nearest"}[mode]
    spline = {"order": 1, "mode": spline_mode}
    moved = ROWS + (levels - 0.5) * 6, COLUMNS + (0.9 - 0.5) * 6
    relief = np.stack([ndimage.sobel(levels, axis, mode=mode) / 8 * 3 for axis in (1, 0)])
    centre = np.array([10, 18])
    return {
        "gaussian_blur 1.5": ndimage.gaussian_filter(levels, 1.5, mode=mode),
        "gaussian_blur 50% 0": ndimage.gaussian_filter(levels, (0, 18.5), mode=mode),
        "box_blur 2": ndimage.uniform_filter(levels, 5, mode=mode),
        "box_blur 50 30": ndimage.uniform_filter(levels, (61, 101), mode=mode),
        f"convolve {' '.join(map(str, weights.flat))}": ndimage.correlate(
            levels, weights, mode=mode
        ),
        "dilate 2 1": ndimage.grey_dilation(levels, (3, 5), mode=mode),
        "erode 3": ndimage.grey_erosion(levels, (7, 7), mode=mode),
        "rotate 25": ndimage.rotate(levels, 25, reshape=False, **spline),
        "scale 0.4 2": ndimage.affine_transform(
            levels, [0.5, 2.5], centre - centre * [0.5, 2.5], **spline
        ),
        "move 0.3 -1.2": ndimage.shift(levels, (-1.2 * 21, 0.3 * 37), **spline),
        "mirror x": levels[:, ::-1],
        "mirror y": levels[::-1],
        "warp 0.9 in 3": ndimage.map_coordinates(levels, moved, **spline),
        **{
            f"normal_map {name} 3; arrange {channel} {channel} {channel}": 0.5
            + 0.5 * part / np.sqrt(1 + (relief**2).sum(0))
            for name, channel, part in [
                ("opengl", "r", -relief[0]),
                ("opengl", "g", relief[1]),
                ("directx", "g", -relief[1]),
                ("directx", "b", 1),
            ]
        },
    }


@pytest.mark.parametrize(
    ("edges", "mode", "precision", "tolerance"),
    [("wrap", "wrap", "float", 2e-5), ("clamp", "nearest", "byte", 0.7 / 255)],
)
def test_filters_and_transforms_agree_with_scipy(edges, mode, precision, tolerance, everywhere):
    expected = neighbourhoods(LEVELS[..., 0], mode)
    if precision == "byte":
        expected = {line: levels.clip(0, 1) for line, levels in expected.items()}
    head = f"--set Edges:{edges}; --set Precision:{precision}"
    lines = [f"arrange r r r r; {line}" for line in expected]
    found = outputs(lines, IMAGE[..., 0], "grey", head)
    assert_close(dict(zip(expected, found.values(), strict=True)), expected, tolerance)


def test_tones_and_blends_follow_their_formulas(each_device):
    u, s = LEVELS, np.array([0x20, 0x80, 0xE0, 0xFF]) / 255

    def hard_light(u, s):
        return np.where(s <= 0.5, 2 * u * s, 1 - 2 * (1 - u) * (1 - s))

    def turned(rgb):
        h, s, v = colorsys.rgb_to_hsv(*rgb)
        return colorsys.hsv_to_rgb((h - 100 / 360) % 1, min(s * 1.3, 1), v * 0.9)

    lifted = np.where(u <= 0.25, ((16 * u - 12) * u + 4) * u, np.sqrt(u))
    luma = u[..., :3] @ [0.2126, 0.7152, 0.0722]
    stops = [[0, 0, 1, 1], [0.5] * 4, [1, 1, 0, 0]]
    expected = {
        "invert": 1 - u,
        "levels 0.2 0.7 2 0.9 0.1": 0.9 - 0.8 * np.sqrt(((u - 0.2) / 0.5).clip(0, 1)),
        "levels 0.5 0.5": u > 0.5,
        "bezier 0.2 0.9": 3 * 0.2 * (1 - u) ** 2 * u + 3 * 0.9 * (1 - u) * u**2 + u**3,
        "ease 0.5 1.5": u**1.5 * (1 - u) + (1 - (1 - u) ** 2.5) * u,
        "bell 1.5": (4 * u * (1 - u)) ** 1.5,
        "wave 3 0.25": 0.5 - 0.5 * np.cos(2 * np.pi * (3 * u + 0.25)),
        "sawtooth -2.001 0.3": (0.3 - 2.001 * u) % 1,
        "gradient_map 0.1 0x0000ff 0.4 0.5 0.9 0xffff0000": np.dstack(
            [np.interp(luma, [0.1, 0.4, 0.9], levels) for levels in np.transpose(stops)]
        ),
        "hue_saturation -100 1.3 0.9": np.dstack(
            [np.apply_along_axis(turned, 2, u[..., :3]), u[..., 3]]
        ),
    }
    with np.errstate(all="ignore"):
        modes = {
            "normal": s,
            "add": u + s,
            "subtract": u - s,
            "multiply": u * s,
            "screen": 1 - (1 - u) * (1 - s),
            "overlay": hard_light(s, u),
            "hard_light": hard_light(u, s),
            "soft_light": u + (2 * s - 1) * np.where(s <= 0.5, u * (1 - u), lifted - u),
            "darken": np.minimum(u, s),
            "lighten": np.maximum(u, s),
            "difference": abs(u - s),
            "dodge": np.where(u == 0, 0, np.minimum(1, u / (1 - s))),
            "burn": 1 - np.minimum(1, (1 - u) / s),
        }
    expected |= {
        f"blend {name} 0x2080e0 in 0.8": u + (b - u) * u * 0.8 for name, b in modes.items()
    }
    assert_close(outputs(expected), expected, 2e-5)


def test_shapes_cover_their_area(each_device):
    areas = {
        "disc 0.5 0.5 0.2": np.pi * 20**2,
        "disc 0.02 0.97 0.2": np.pi * 20**2,  # it goes on at the opposite edges
        "rectangle 0.103 0.2 0.5 0.41": 50 * 0.41 * 60,
        "rectangle 0.1 0.2 0.5 0.5 1 0 0.1": 50 * 30 - (4 - np.pi) * 10**2,
        "line 0.2 0.2 0.6 0.7 0.06": 50 * 6 + np.pi * 3**2,
        "polygon 0.5 0.5 0.25 6": 1.5 * 3**0.5 * 25**2,
        "gradient 0 0 0 1": 3000,
    }
    found = outputs(areas, None, "grey", "--set Edges:wrap", size=(100, 60))
    for line, area in areas.items():
        assert found[line].sum() == pytest.approx(area, rel=0.003), line
        assert ((found[line] > 0.1) & (found[line] < 0.9)).any(), line
    assert found["gradient 0 0 0 1"][[0, -1], 7].tolist() == [0, 1]


def test_patterns(everywhere):
    lines = [f"voronoi {feature} 5 5" for feature in ("distance", "edges", "value")]
    lines += [
        "bricks value 4 8",
        "bricks edges 4 8",
        "tiles x 4 8",
        "noise 4 8 3",
        "noise 4 8 3 0.5 1",
    ]
    found = outputs(lines, None, "grey", size=(400, 400))
    distance, edges, value, bricks, mortar, ramps, clouds, other = found.values()

    # A cell's point is where its distance is least.
    levels, cells = np.unique(value, return_inverse=True)
    cells = cells.reshape(value.shape)
    sites = np.array(ndimage.minimum_position(distance, cells, range(len(levels))))
    tree = spatial.cKDTree(sites, boxsize=400)
    nearest, owner = tree.query(np.moveaxis(np.indices(value.shape), 0, -1))
    assert len(levels) == 25
    assert np.abs(distance * 80 - nearest.clip(0, 80)).max() < 1
    assert (owner == cells).mean() > 0.98
    tiled = np.tile(cells, (3, 3))
    inside = ndimage.maximum_filter(tiled, 2) == ndimage.minimum_filter(tiled, 2)
    to_border = ndimage.distance_transform_edt(inside)[400:800, 400:800]
    assert np.abs(edges * 40 - to_border.clip(0, 40)).max() < 2

    assert len(np.unique(bricks)) == 32
    assert np.flatnonzero(np.diff(bricks[60])).tolist() == [49, 149, 249, 349]
    assert mortar[25, :25] == pytest.approx((np.arange(25) + 0.5) / 25, abs=1e-5)
    assert ramps[60] == pytest.approx((np.arange(400) % 100 + 0.5) / 100, abs=1e-5)

    assert abs(clouds.mean() - 0.5) < 0.03 and 0.1 < clouds.std() < 0.25
    assert abs(np.corrcoef(clouds.flat, other.flat)[0, 1]) < 0.4
    for axis in (0, 1):
        assert np.abs(clouds - np.roll(clouds, 1, axis)).max() < 0.08  # across the edges too


@pytest.mark.parametrize(
    ("precision", "each_device"),
    [("byte", "scalar"), ("float", "scalar"), ("float", "opencl")],
    indirect=["each_device"],
)
def test_fused_equals_unfused(precision, each_device):
    text = """--set Edges:wrap; Main:; warp N 0.2 3; gaussian_blur 1; blend overlay N N; dilate 1
    hue_saturation 40; box_blur 1 2 1; levels 0.1 0.8 1.4; Add_t M; smooth 1
    N:; noise 3 2 2; M:; fill in; normal_map opengl 2; blur_xy in 2; circle 0.5 0.5 0.3 0.2"""
    program, volume = fl.compile(source=script(text), precision=precision), noise(3, 9, 35)
    unfused = program(volume, dtype=np.float32, device="cpu", fuse=False)
    assert (program(volume, dtype=np.float32) == unfused).all()
    assert unfused.std() > 0.02


def test_float_precision_keeps_what_bytes_lose():
    text = "Main:; Mul_v 0.01; Add_v 3; Flip; Flip; Sub_v 3; Mul_v 100"
    assert (render(text, IMAGE, precision="float") == IMAGE).all()
    assert (render(f"--set Precision:float; {text}", IMAGE, precision="byte") != IMAGE).any()
    bright = np.float32([[-2.5, 0.1234567, 40]])
    assert (
        render("Main:; Set_t in", bright, precision="float", dtype="f4")[..., 0] == bright
    ).all()
    assert render("Main:; Add_c_v 0", bright, precision="float", dtype="u2")[0, :, 0].tolist() == [
        0,
        8091,
        65535,
    ]


@pytest.mark.parametrize(
    "line",
    [
        "crop in 0.1 0.2 0 0.5 0.5 1; blur_xy in 3",
        "Mul_v 0.3; point2dc 0.5 0.5 0.01; cut_point2d in 0.5 0.5 0.4; perlin 0.5 2",
        "Set_t W; Max_t G; Min_t R; W:; worley points 4 0.9; G:; gradient_h 0 0.5; R:; rnd_gpu 1 2",
    ],
)
def test_the_original_instructions_differ_in_float_only_by_truncation(line):
    text = f"--define array points: rnd 12; Main:; {line}"
    exact = render(text, IMAGE, precision="float", dtype=np.float32) * 255
    assert np.abs(exact - render(text, IMAGE)).max() < 6
    assert (exact % 1 > 0.01).mean() > 0.3


def test_a_long_loop_keeps_its_floats():
    text = "Main:; gdef i 0; jmp Loop; Loop:; Add_v 0.001; inc i; blt i 300 Loop"
    assert render(text, precision="float", dtype=np.float32) == pytest.approx(0.3, abs=1e-5)


def test_channels_by_letter_yield_to_a_scripts_own_names():
    assert render("Main:; setactive r a; Set_v 1")[0, 0].tolist() == [255, 0, 0, 255]
    assert render("Main:; def r 1; setactive r; Set_v 1")[0, 0].tolist() == [0, 255, 0, 0]
    assert render("Main:; def r 1; setactive r b; Set_v 1")[0, 0].tolist() == [255, 0, 255, 0]
    text = "--define texture a: empty; Main:; setactive a g; Set_v 1"
    assert render(text, IMAGE)[0, 0].tolist() == [0, 255, 0, 0]
    assert printed("Main:; def 5% 2; print 5% 50% 0xffffff") == ["2 50% 0xffffff"]


def test_a_users_instruction_may_have_a_newer_name():
    @fl.instruction
    def invert(p: fl.Old):
        return p / 2

    assert (render("Main:; invert", IMAGE) == IMAGE // 2).all()
    assert render("Main:; invert", IMAGE, precision="float", dtype="f4") == pytest.approx(
        LEVELS / 2
    )


def test_every_trap_names_a_sound_counterpart():
    table = instructions.table()
    for each in table.values():
        if each.trap:
            assert not table[each.instead.split()[0]].trap, each.name


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("blend multiplu in", "did you mean 'multiply'"),
        ("convolve 1 2 3 4", "not 4"),
        ("gradient_map 0 0 1", "each a position"),
        ("gradient_map 1 0 0 1", "must rise"),
        ("gaussian_blur 1e9", "4,096 pixels"),
        ("box_blur -1", "4,096 pixels"),
        ("noise 0 4", "from 1 to"),
        ("scale 0", "by 0"),
        ("rotate 5%", "is a percentage"),
        ("output ../up rgb", "letters, digits"),
    ],
)
def test_refusals(line, cause):
    assert cause in refusal(f"Main:; {line}")
