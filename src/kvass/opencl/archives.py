"""Exported programs: a zip of binaries, with the signatures that a binary forgets."""

import io
import json
import zipfile
import zlib
from typing import NamedTuple

from kvass.backends.opencl.sources import Parameter
from kvass.errors import FormatError

_VERSION = 1


class Binary(NamedTuple):
    code: bytes
    signatures: dict[str, list[Parameter]]


def pack(binaries: dict[str, Binary]) -> bytes:
    """The keys are the devices' fingerprints."""
    contents = {"version": _VERSION, "devices": [[k, b.signatures] for k, b in binaries.items()]}
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("kvass-opencl.json", json.dumps(contents))
        for index, binary in enumerate(binaries.values()):
            archive.writestr(f"{index}.bin", binary.code)
    return data.getvalue()


def unpack(data: bytes) -> dict[str, Binary]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            contents = json.loads(archive.read("kvass-opencl.json"))
            if contents["version"] > _VERSION:
                raise FormatError("a newer release of Kvass exported this program. Upgrade Kvass.")
            return {
                fingerprint: Binary(
                    archive.read(f"{index}.bin"),
                    {name: [Parameter(*each) for each in row] for name, row in rows.items()},
                )
                for index, (fingerprint, rows) in enumerate(contents["devices"])
            }
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise FormatError(
            f"this is no exported OpenCL program, or it is damaged: {error}"
        ) from None
