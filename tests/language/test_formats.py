"""Bytes, and the standard library's ways of writing data down."""

import array
import base64
import csv
import hashlib
import io
import json
import struct
import unicodedata
import zlib

from depth import everywhere_if_thorough, thorough
from oracle import check, check_each

PACKETS = [b"", b"\xa5\x01\xff\x7f caf\xc3\xa9", b"key=Value;'x'" * 5, b"\xf0\x9f\x98\xe2\x82\xac"]


@everywhere_if_thorough
def test_packing_and_checksums():
    def frame(payload):
        packet = struct.pack(">Hf", len(payload), 0.1) + payload
        return (
            struct.unpack_from(">Hf", packet),
            zlib.crc32(packet),
            payload.decode(errors="replace"),
        )

    check(frame, PACKETS)


@thorough
def test_bytes():
    def inspect(data):
        edited = bytearray(data)
        edited[1:3] = b"-"
        del edited[:1]
        texts = repr(data), data.upper().split(b";"), data.find(b"a"), data < b"l", b"=" in data
        number = int.from_bytes(data[:4], "little", signed=True)
        codes = base64.b64decode(base64.b64encode(data)), base64.urlsafe_b64encode(data)
        return edited, texts, number.to_bytes(5, signed=True), codes, data.decode()

    check_each(inspect, [(packet,) for packet in PACKETS])


@thorough
def test_digests():
    def digests(data):
        second = hashlib.sha1()
        second.update(data)
        return hashlib.md5(data).hexdigest(), second.digest(), hashlib.sha256(data).digest()

    check(digests, [bytes(range(length)) for length in (0, 55, 56, 200)])


DOCUMENTS = r"""{"b": [1, -2.5e1, true, null, {}], "a": {"é\n": "\ud83d\ude00\"", "": []}} | 0
|-Infinity|[1,]|{"a" 1}|[1 2]|"a|"\x"|"\u12"|01|1.|{1: 2}||tru|"\ud83d" """.split("|")


def test_json():
    def copy(text):
        try:
            value = json.loads(text)
        except json.JSONDecodeError as error:
            return str(error), error.pos
        return value, json.dumps(value, indent=1, sort_keys=True)

    check(copy, DOCUMENTS)


@thorough
def test_csv():
    def copy(text):
        rows, target = list(csv.DictReader(io.StringIO(text))), io.StringIO()
        csv.writer(target).writerows(csv.reader(text.splitlines(True)))
        return rows, target.getvalue()

    check(copy, ['a,b\r\n1,"x,""y""\nz"\n\n"p"q,\n', "a,b\n1\n2,3,4", "", 'a\n"open\n'])


@thorough
def test_more_of_str():
    def tidy(text):
        parts = unicodedata.normalize("NFKD", text)
        tests = text.istitle(), text.isidentifier(), unicodedata.category(text[0])
        return parts, parts.encode("ascii", "ignore"), text.expandtabs(4), tests

    check(tidy, ["Crème\tBrûlée", "ﬁ_x2", "한q\u0307\u0323", "1\n\t½"])


def test_typed_arrays():
    def scale(samples):
        samples[0] += 1
        samples.append(3)
        return array.array("f", [0.1]) * 2, samples[1:], sum(samples)

    check(scale, [array.array(code, [1, 2]) for code in "bdIf"])
