"""The modifiers of definitions and functions."""

from collections.abc import Sequence

from kvass.fl.errors import Place, Report, suggestion

_BUFFER = ("readwrite", "readonly", "init")
_KNOWN = {
    "texture": ("texture", *_BUFFER),
    "array": ("array", *_BUFFER),
    "script": ("script", "nojump", "nocall", "once"),
    "parameter": (),
    "function": ("dynamic", "static", "once", "init", "optimizecall", "nojump", "nocall"),
}
_IMPLIED = {"init": ("static", "once", "nojump"), "static": ("nojump",)}
_CONFLICTS = [("readonly", "readwrite")]
_FUNCTION_CONFLICTS = [("static", "dynamic"), ("init", "dynamic"), ("nojump", "nocall")]

OF_MAIN = frozenset({"nojump", "nocall", "dynamic"})


def resolve(kind: str, words: Sequence[tuple[str, Place]], report: Report) -> frozenset[str]:
    """The modifiers that are written, and those that they imply."""
    written, known = dict(words), _KNOWN[kind]
    for word, place in words:
        if word not in known:
            report.error(place, f"'{word}' is not a modifier of {kind}s{suggestion(word, known)}")
    for one, other in _FUNCTION_CONFLICTS if kind == "function" else _CONFLICTS:
        if one in written and other in written:
            report.error(written[other], f"'{other}' cannot be used together with '{one}'")
    if kind != "function":
        return frozenset(written)
    modifiers = frozenset(written).union(*(_IMPLIED.get(word, ()) for word in written))
    if "once" in modifiers and "static" not in modifiers:
        report.error(written["once"], "'once' needs 'static' or 'init' beside it")
    return modifiers
