import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same
from typer.testing import CliRunner

import kvass
from kvass.cli.main import app
from kvass.store import archive

SOURCE = Path(__file__).with_name("shapes.py.txt").read_text()
VERSION_1 = Path(__file__).with_name("shapes-version-1.kvm")
"""`Shop().quote` of that source, as format 1 was first written. It must never be made again."""


def quotes_without_source(module):
    types = module.types
    orders = [types["Order"](types["Circle"](0.5), 1), types["Order"](types["Square"](side=3.0), 3)]
    quotes = module.map(orders)
    assert [order.done for order in orders] == [True, True]
    assert quotes == [
        (np.pi / 2, types["Finish"].MATT, ""),
        (9 * 2.7 * 1.5 * 3, types["Finish"].GLOSS, ""),
    ]
    assert type(quotes[0]) is types["Quote"]
    with pytest.raises(types["TooLarge"]) as caught:
        module.map([types["Order"](types["Circle"](100.0), 1)])
    assert caught.value.area == np.pi * 100 * 100
    assert caught.traceback[-1].name == "quote"


def test_a_module_of_format_version_1_still_runs(each_device):
    quotes_without_source(kvass.load(VERSION_1))


def test_a_module_runs_without_its_source_or_the_compiler(project, monkeypatch):
    project.write(shapes=SOURCE)
    shapes, path = project.start("shapes"), project.folder / "shop.kvm"
    kvass.compile(shapes.Shop().quote, shapes.orders()).save(path)
    project.forget()
    (project.folder / "shapes.py").unlink()
    monkeypatch.delattr("kvass.backends.cpu.building.kernel")
    quotes_without_source(kvass.load(path))
    with zipfile.ZipFile(path) as saved:
        contents = b"".join(map(saved.read, saved.namelist()))
    assert b"not for shipping" not in contents and b"self.radius" not in contents


def test_it_binds_to_the_callers_classes_while_they_match(project):
    project.write(shapes="# moved down\n" + SOURCE.replace("self.password", "self.secret"))
    shapes, module = project.start("shapes"), kvass.load(VERSION_1)
    ours, theirs = shapes.orders(), shapes.orders()
    assert_same((module.map(ours), ours), (list(map(shapes.Shop().quote, theirs)), theirs))
    assert module.types["Shop"] is not shapes.Shop

    project.edit("shapes", "self.side * self.side", "self.side**3")
    with pytest.raises(TypeError, match=r"No class of yours matches .*Square"):
        kvass.load(VERSION_1).map(project.start("shapes").orders())


def test_stand_ins_can_be_made_and_inspected():
    types = kvass.load(VERSION_1).types
    circle = types["Circle"](radius=2)
    assert repr(circle) == "Circle(radius=2, owner=None)"
    assert isinstance(circle, types["Shape"]) and types["Square"].SIDES == 4
    with pytest.raises(TypeError, match="side="):
        types["Square"](1.5)
    with pytest.raises(kvass.Error, match="only runs compiled"):
        circle.area()


def test_the_manifest_describes_every_type():
    types = kvass.load(VERSION_1).manifest["types"]
    assert (types["Circle"]["bases"], types["Circle"]["interfaces"]) == (["Shape"], ["Shape"])
    assert {"name": "radius", "type": "float"} in types["Circle"]["fields"]
    assert "Shop" in types["Circle"]["imports"] and "Circle" in types["Shop"]["imports"]
    assert [each["name"] for each in types["Shape"]["properties"]] == ["label"]
    shown = CliRunner().invoke(app, ["inspect", str(VERSION_1)]).output
    assert "class Circle(Shape)" in shown and "radius: float" in shown


def test_values_beyond_the_examples():
    def mix(n, row):
        return n + n - 1, row[0] ** n if n < 0 else 0

    module = kvass.compile(mix, [1], [[1, 1]])
    rows = [[2], [3]]
    assert_same(module.map([-2, 2**62 + 1], rows), list(map(mix, [-2, 2**62 + 1], rows)))
    assert module.map(range(2), rows) == [(-1, 0), (1, 0)]
    with pytest.raises(TypeError, match=r"built for items of \(int, list\[int\]\)"):
        module.map([1.5], rows)


def test_the_command_builds_a_module_with_out(project):
    project.write(maths="import numpy\ndef f(x):\n    return x / 2\nEXAMPLES = numpy.ones(2)\n")
    path = project.folder / "f.kvm"
    source = f"{project.folder / 'maths.py'}:f"
    result = CliRunner().invoke(app, ["build", source, "--example", "EXAMPLES", "-o", str(path)])
    assert result.exit_code == 0, result.output
    assert kvass.load(path).map(np.arange(3.0)) == [0, 0.5, 1]


def rewritten(tmp_path, change):
    with zipfile.ZipFile(VERSION_1) as original:
        members = {name: original.read(name) for name in original.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    with zipfile.ZipFile(tmp_path / "m.kvm", "w", zipfile.ZIP_DEFLATED) as copy:
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            copy.writestr(name, data)
    return tmp_path / "m.kvm"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(version=2), "format version 2.*Upgrade"),
        (
            lambda manifest, _: manifest["types"].pop("Shape"),
            "declare Shape.* bases of (Circle|Square)",
        ),
        (lambda manifest, _: manifest.update(result="int"), "altered: its manifest"),
        (lambda manifest, _: manifest.update(padding=" " * 5_000_000), "manifest larger than"),
        (lambda manifest, _: manifest.update(types=3), "damaged"),
        (lambda _, members: members.update(data=b"[]"), "altered: data"),
        (lambda _, members: members.pop("data"), "lacks its member data"),
    ],
)
def test_a_bad_module_names_the_cause(tmp_path, change, message):
    with pytest.raises(kvass.FormatError, match=message):
        kvass.load(rewritten(tmp_path, change))


def test_a_module_that_unpacks_to_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", VERSION_1.stat().st_size)
    with pytest.raises(kvass.FormatError, match="unpacks to more"):
        kvass.load(VERSION_1)


def test_random_damage_is_refused_or_harmless(tmp_path):
    whole, rng, path = VERSION_1.read_bytes(), random.Random(0), tmp_path / "m.kvm"
    directory = zipfile.ZipFile(io.BytesIO(whole)).start_dir
    expected, refused = dict(kvass.load(VERSION_1).manifest), 0
    for _ in range(400):
        data = bytearray(
            whole[: rng.choice([len(whole)] * 5 + [rng.randrange(len(whole))])] or b"?"
        )
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(rng.choice([0, directory]), len(whole)) % len(data)] = rng.randrange(
                256
            )
        path.write_bytes(data)
        try:
            assert dict(kvass.load(path).manifest) == expected
        except kvass.FormatError:
            refused += 1
    assert refused > 300
