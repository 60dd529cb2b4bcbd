"""`kvass devices`."""

import kvass


def devices() -> None:
    """List the devices that Kvass can run on, best first."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table("name", "kind", "model", "units", "doubles", "largest heap", box=None)
    for info in kvass.devices():
        doubles, heap = "yes" if info.doubles else "no", f"{info.max_heap / 2**30:.1f} GiB"
        table.add_row(
            info.name, info.kind, Text(info.model), str(info.compute_units), doubles, heap
        )
    Console().print(table)
