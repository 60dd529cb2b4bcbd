"""`kvass cache` and `kvass inspect`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete all that it holds.")] = False,
) -> None:
    """Show where compiled code is kept between runs, and how much of it."""
    from kvass.store import cache

    if clear:
        cache.trim(0)
    files, size = cache.usage()
    typer.echo(
        f"{cache.folder()}: {files} files, {size / 2**20:.1f} of {cache.capacity() >> 20} MiB"
    )


def inspect(
    path: Annotated[Path, typer.Argument(help="A .kvm file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print its whole manifest.")] = False,
) -> None:
    """Describe a saved module, without running any of it."""
    from kvass.store.archive import Archive

    archive = Archive.open(path)
    archive.verify()
    with archive.reading():
        lines = (
            json.dumps(archive.manifest, indent=1).splitlines()
            if as_json
            else list(_report(archive.manifest))
        )
    # A file from a stranger must not send its own codes to the terminal.
    typer.echo("\n".join(line if line.isprintable() else ascii(line) for line in lines))


def _report(manifest: Mapping[str, Any]) -> Iterator[str]:
    if manifest["kind"] == "fl":
        yield from _script(manifest)
    else:
        yield f"{manifest['name']}({', '.join(manifest['items'])}) -> {manifest['result']}"
    yield f"Format {manifest['version']}, with binaries for {'; '.join(manifest['devices'])}"
    for name, record in manifest["types"].items():
        bases = ", ".join(base.rpartition(":")[2] for base in record["bases"])
        yield ""
        yield f"{record['kind']} {name}{f'({bases})' if bases else ''}, from {record['module']}"
        yield from (f"    {line}" for line in _members(record))


def _script(manifest: Mapping[str, Any]) -> Iterator[str]:
    yield f"FL script {manifest['name']}"
    yield from (f"    parameter {name} = {value}" for name, value in manifest["parameters"].items())
    for key, noun in ("outputs", "output"), ("defines", "flag"), ("files", "file"):
        yield from (f"    {noun} {name}" for name in manifest[key])


def _members(record: Mapping[str, Any]) -> Iterator[str]:
    for name, term in record["statics"].items():
        yield f"{name} = {'...' if isinstance(term, list) else repr(term)}"
    for field in record["fields"]:
        yield f"{field['name']}: {field['type'] or 'not used'}"
    if parameters := record["constructor"]["parameters"]:
        yield f"constructor({', '.join(each['name'] for each in parameters)})"
    for each in record["properties"]:
        yield f"property {each['name']}"
    for each in record["methods"]:
        yield f"{each['kind']} {each['name']}({', '.join(each['parameters'])})"
