"""`kvass devices`."""

import dataclasses
import json
from typing import Annotated, Any

import typer

from kvass.errors import DeviceError


def devices(
    as_json: Annotated[bool, typer.Option("--json", help="Print every property, as JSON.")] = False,
    bandwidth: Annotated[
        bool, typer.Option("--bandwidth", help="Also time copies to, from and within each device.")
    ] = False,
) -> None:
    """List the devices that Kvass can run on, best first."""
    from kvass import backends
    from kvass.backends.bandwidth import measure

    records, advice = [], backends.advice()
    for info in backends.devices():
        records.append({"api": info.api, **dataclasses.asdict(info)})
        if bandwidth:
            try:
                records[-1]["bandwidth"] = measure(backends.resolve(info))._asdict()
            except DeviceError as error:
                records[-1]["bandwidth"] = None
                advice.append(str(error))
    if as_json:
        typer.echo(json.dumps(records, indent=2))
    else:
        _print_table(records, with_bandwidth=bandwidth)
    for text in advice:
        typer.echo(text, err=True)


def _print_table(records: list[dict[str, Any]], *, with_bandwidth: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rates = ["to_device", "from_device", "within"] if with_bandwidth else []
    headings = [f"{name.partition('_')[0]} GB/s" for name in rates]
    table = Table("name", "kind", "model", "units", "doubles", "largest heap", *headings, box=None)
    for each in records:
        measured = [(each["bandwidth"] or {}).get(name) for name in rates]
        table.add_row(
            each["name"],
            each["kind"],
            Text(each["model"]),
            str(each["compute_units"]),
            "yes" if each["doubles"] else "no",
            f"{each['max_heap'] / 2**30:.1f} GiB",
            *(f"{rate / 1e9:.1f}" if rate else "-" for rate in measured),
        )
    Console().print(table)
