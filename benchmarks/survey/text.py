"""Everyday functions on text. They are model-written, in the style of tutorials and exercises."""

import json
import re
import string
from collections import Counter, defaultdict
from itertools import groupby

from cases import Call, case

SENTENCE = "The quick brown fox, the lazy dog."


@case("A man, a plan, a canal: Panama", "no")
def is_palindrome(s):
    letters = [c.lower() for c in s if c.isalnum()]
    return letters == letters[::-1]


@case(SENTENCE)
def word_counts(text):
    return Counter(word.strip(string.punctuation).lower() for word in text.split()).most_common(2)


@case(SENTENCE)
def without_punctuation(text):
    return text.translate(str.maketrans("", "", string.punctuation))


@case(SENTENCE)
def is_pangram(text):
    return set(string.ascii_lowercase) <= set(text.lower())


@case(["eat", "tea", "tan"])
def anagram_groups(words):
    groups = defaultdict(list)
    for word in words:
        groups["".join(sorted(word))].append(word)
    return list(groups.values())


@case(Call("Hello, Zoë", 3))
def caesar(text, shift):
    def move(c):
        base = ord("A") if c.isupper() else ord("a")
        return chr((ord(c) - base + shift) % 26 + base) if c in string.ascii_letters else c

    return "".join(map(move, text))


@case("aaabccdd")
def run_lengths(text):
    return "".join(f"{len(list(run))}{letter}" for letter, run in groupby(text))


@case("3a12b")
def expand_runs(text):
    out, count = "", ""
    for c in text:
        if c.isdigit():
            count += c
        else:
            out, count = out + c * int(count), ""
    return out


@case("([]{})", "(]")
def is_balanced(text):
    pairs, stack = {")": "(", "]": "[", "}": "{"}, []
    for c in text:
        if c in pairs.values():
            stack.append(c)
        elif not stack or stack.pop() != pairs[c]:
            return False
    return not stack


@case("3 4 + 2 * 7 /", "1 +")
def reverse_polish(source):
    operations = {"+": lambda a, b: a + b, "*": lambda a, b: a * b, "/": lambda a, b: a / b}
    stack = []
    try:
        for token in source.split():
            if token in operations:
                b, a = stack.pop(), stack.pop()
                stack.append(operations[token](a, b))
            else:
                stack.append(float(token))
    except IndexError:
        return None
    return stack[0]


@case("parseHttpResponse")
def snake_case(name):
    return "".join("_" + c.lower() if c.isupper() else c for c in name)


@case("make_it_so")
def camel_case(name):
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


@case(Call(SENTENCE, 12))
def wrap(text, width):
    lines = [""]
    for word in text.split():
        if len(lines[-1]) + len(word) + 1 > width:
            lines.append(word)
        else:
            lines[-1] = f"{lines[-1]} {word}".strip()
    return "\n".join(lines)


@case("4539 1488 0343 6467")
def luhn(number):
    digits = [int(c) for c in number.replace(" ", "")][::-1]
    return sum(d if i % 2 == 0 else sum(divmod(d * 2, 10)) for i, d in enumerate(digits)) % 10 == 0


@case("192.168.1.1", "1.2.x.4")
def is_ipv4(text):
    try:
        parts = list(map(int, text.split(".")))
    except ValueError:
        return False
    return len(parts) == 4 and all(part in range(256) for part in parts)


@case(Call("1.10.2", "1.9"))
def newer_version(a, b):
    return max(a, b, key=lambda v: tuple(int(part) for part in v.split(".")))


@case("a=1&b=two")
def query_string(text):
    return dict(pair.split("=", 1) for pair in text.split("&"))


@case(3725, 59)
def duration(seconds):
    minutes, seconds = divmod(seconds, 60)
    return "{:d}:{:02d}:{:02d}".format(*divmod(minutes, 60), seconds)


@case(1536, 5 * 2**30)
def human_size(size):
    for unit in ["B", "KiB", "MiB", "GiB"]:
        if size < 1024:
            return f"{size:.1f} {unit}"
        size /= 1024


@case(15, 7)
def fizzbuzz(n):
    return "Fizz" * (n % 3 == 0) + "Buzz" * (n % 5 == 0) or str(n)


@case(Call("abababca", "abca"))
def knuth_morris_pratt(text, pattern):
    joined = pattern + "\0" + text
    border = [0] * len(joined)
    for i in range(1, len(joined)):
        k = border[i - 1]
        while k and joined[i] != joined[k]:
            k = border[k - 1]
        border[i] = k + (joined[i] == joined[k])
    return [i - 2 * len(pattern) for i, k in enumerate(border) if k == len(pattern)]


@case("abcabcbb")
def longest_without_repeats(s):
    last, start, best = {}, 0, ""
    for i, c in enumerate(s):
        start = max(start, last.get(c, -1) + 1)
        last[c], best = i, max(best, s[start : i + 1], key=len)
    return best


@case("ATGGCC")
def reverse_complement(dna):
    return "".join({"A": "T", "T": "A", "G": "C", "C": "G"}[base] for base in reversed(dna))


@case("Robert", "Tymczak")
def soundex(name):
    codes = {
        c: str(i) for i, group in enumerate("bfpv cgjkqsxz dt l mn r".split(), 1) for c in group
    }
    digits = [key for key, _ in groupby(codes.get(c, "") for c in name.lower())]
    return (name[0] + "".join(digits[1:]) + "000")[:4]


@case("banana")
def burrows_wheeler(s):
    return "".join(rotation[-1] for rotation in sorted(s[i:] + s[:i] for i in range(len(s))))


@case("TOBEORNOTTOBE")
def lzw(text):
    table, current, out = {chr(i): i for i in range(256)}, "", []
    for c in text:
        if current + c in table:
            current += c
        else:
            out.append(table[current])
            table[current + c], current = len(table), c
    return [*out, table[current]]


@case("hello")
def fnv1a(text):
    h = 0x811C9DC5
    for byte in text.encode():
        h = ((h ^ byte) * 0x01000193) & 0xFFFFFFFF
    return h


@case(b"123456789")
def crc32(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0xEDB88320 & -(crc & 1))
    return crc ^ 0xFFFFFFFF


@case("call 555-1234 now")
def phone_numbers(text):
    return re.findall(r"\d{3}-\d{4}", text)


@case('{"a": 1}')
def json_keys(text):
    return list(json.loads(text))


@case("++[>+++<-]>")
def brainfuck(code):
    tape, at, pc, jumps, stack = [0] * 8, 0, 0, {}, []
    for i, c in enumerate(code):
        if c == "[":
            stack.append(i)
        elif c == "]":
            jumps[i] = j = stack.pop()
            jumps[j] = i
    while pc < len(code):
        match code[pc]:
            case "+" | "-" as c:
                tape[at] += 1 if c == "+" else -1
            case ">" | "<" as c:
                at += 1 if c == ">" else -1
            case c if (c == "[") == (tape[at] == 0):
                pc = jumps[pc]
        pc += 1
    return tape
