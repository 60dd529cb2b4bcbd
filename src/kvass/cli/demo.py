"""`kvass demo`."""

import random
from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer

import kvass

_SAMPLE_PIXELS = 3000


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The PNG to write.")] = Path(
        "kvass-demo.png"
    ),
    size: Annotated[int, typer.Option(min=1, max=16384, help="Width and height in pixels.")] = 1200,
    device: Annotated[str | None, typer.Option(help="cpu, gpu, opencl or opencl:N.")] = None,
) -> None:
    """Render a ray tracer that is written in plain Python classes, and time it beside CPython."""
    import numpy as np
    from kvass_examples import raytracer
    from PIL import Image

    render, pixels = raytracer.make(size * size)
    colours = np.empty((len(pixels), 3))
    seconds = []
    for _ in range(2):
        start = perf_counter()
        kvass.map(render, pixels, out=colours, device=device)
        seconds.append(perf_counter() - start)

    sample = random.Random(0).sample(pixels, min(_SAMPLE_PIXELS, len(pixels)))
    start = perf_counter()
    expected = list(map(render, sample))
    interpreted = (perf_counter() - start) * len(pixels) / len(sample)
    if not np.allclose(colours[sample], expected, rtol=raytracer.RTOL, atol=0):
        raise kvass.Error("the picture differs from CPython's; please report this")

    levels = (colours.clip(0, 1) ** (1 / 2.2) * 255).round().astype(np.uint8)
    Image.fromarray(levels.reshape(size, size, 3)).save(output, format="PNG")
    typer.echo(f"Rendered {size} x {size} pixels to {output}")
    typer.echo(
        f"Kvass    {seconds[1]:8.3f} s   (the first call, which compiles, took {seconds[0]:.2f} s)"
    )
    method = f"estimated from a sample of {len(sample):,} pixels, which match"
    typer.echo(f"CPython  {interpreted:8.3f} s   ({method})")
    typer.echo(f"Kvass is {interpreted / seconds[1]:,.0f} times as fast.")
