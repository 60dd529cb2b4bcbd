"""Renders every material and filter, and writes the two sheets in docs/gallery.

    python examples/fl/gallery.py

A material is shown under one lamp, above its albedo, normal, roughness and height maps. A filter
leaves the left quarter of the photo as it was. photo.jpg is by Rachel Michetti (CC0), from the
sample data of scikit-image.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import kvass

HERE = Path(__file__).parent
SHEETS = HERE.parents[1] / "docs/gallery"
RENDERED, CELL, GAP = 1024, 320, 8


def normalised(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def lit(maps):
    """As a game would shade it: Lambert and GGX, from a lamp above the top left."""
    across = np.linspace(-0.5, 0.5, len(maps["normal"]))
    place = np.dstack([*np.meshgrid(across, -across), np.zeros((len(across),) * 2)])
    to_lamp, to_eye = normalised([-1.0, 1.2, 1.2] - place), normalised([0, 0, 1.4] - place)
    normal = normalised(maps["normal"] * 2 - 1)
    facing = (normal * to_lamp).sum(-1).clip(0, 1)
    mirroring = (normal * normalised(to_lamp + to_eye)).sum(-1).clip(0, 1)
    spread = maps["roughness"].clip(0.1, 1) ** 4
    gloss = 0.01 * spread / (mirroring**2 * (spread - 1) + 1) ** 2
    lamp, sky = np.array([1.4, 1.33, 1.22]), np.array([0.17, 0.19, 0.23])
    colour = maps["albedo"].clip(0, 1) ** 2.2 * (facing[..., None] * lamp + sky)
    colour += (gloss * facing)[..., None] * lamp + maps.get("emission", 0) ** 2.2
    return colour.clip(0, 1) ** (1 / 2.2)


def shrunk(levels, side):
    pixels = np.rint(np.clip(levels, 0, 1) * 255).astype(np.uint8)
    return Image.fromarray(pixels).resize((side, side), Image.Resampling.LANCZOS)


def material(script):
    maps = kvass.fl.compile(script).outputs(size=(RENDERED, RENDERED), dtype=np.float32)
    cell = Image.new("RGB", (CELL, CELL + CELL // 4))
    cell.paste(shrunk(lit(maps), CELL))
    for index, name in enumerate(("albedo", "normal", "roughness", "height")):
        cell.paste(shrunk(maps[name], CELL // 4), (index * CELL // 4, CELL))
    return cell


def photo(script):
    before = Image.open(HERE / "photo.jpg")
    after = Image.fromarray(kvass.fl.run(script, before)).convert("RGB")
    split = before.width // 4
    after.paste(before.crop((0, 0, split, before.height)))
    ImageDraw.Draw(after).line((split, 0, split, before.height), "white")
    return after


def save_sheet(cells, columns, name):
    width, height = (side + GAP for side in next(iter(cells.values())).size)
    sheet = Image.new(
        "RGB", (columns * width - GAP, -(-len(cells) // columns) * height - GAP), "white"
    )
    for index, (label, cell) in enumerate(cells.items()):
        ImageDraw.Draw(cell).text((8, 6), label, font_size=16, stroke_width=2, stroke_fill="black")
        sheet.paste(cell, (index % columns * width, index // columns * height))
    SHEETS.mkdir(exist_ok=True)
    sheet.save(SHEETS / name, quality=80, optimize=True)
    print(f"Wrote {SHEETS / name}")


if __name__ == "__main__":
    materials, filters = (sorted(HERE.glob(f"{kind}/*.fl")) for kind in ("materials", "filters"))
    save_sheet({path.stem: material(path) for path in materials}, 4, "materials.jpg")
    save_sheet({path.stem: photo(path) for path in filters}, 2, "filters.jpg")
