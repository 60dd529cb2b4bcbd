"""The include files that every kernel may use, by their path from the kernel folder."""

import itertools

_INDEXES = """\
int3 Get3DimensionalIndex(int width, int height, int pixel)
{ return (int3)(pixel % width, pixel / width % height, pixel / width / height); }
int2 Get2DIndex(int pixel, int width) { return (int2)(pixel % width, pixel / width); }
int GetFlattenedIndex(int x, int y, int z, int width, int height)
{ return (z * height + y) * width + x; }
uchar Lerp(uchar a, uchar b, float t)
{ t = clamp(t, 0.0f, 1.0f); return (uchar)(a * (1 - t) + b * t); }
"""
_CONVERSION = "#type1 #type0TO#type1(#type0 value) { return convert_#type1(value); }\n"
_MASKS = """\
float kvass_falloff(float gap, float r) { return gap <= r ? 1 - gap / r : 0; }
float RectMask(float2 at, float2 corner, float2 size)
{ return all(corner <= at && at <= corner + size) ? 1 : 0; }
float BoxMask(float3 at, float3 corner, float3 size)
{ return all(corner <= at && at <= corner + size) ? 1 : 0; }
float CircleMask(float2 at, float2 centre, float r) { return distance(at, centre) <= r; }
float SphereMask(float3 at, float3 centre, float r) { return distance(at, centre) <= r; }
float Point2DMask(float2 at, float2 centre, float r)
{ return kvass_falloff(distance(at, centre), r); }
float Point3DMask(float3 at, float3 centre, float r)
{ return kvass_falloff(distance(at, centre), r); }
"""
_CURVES = """\
float Mix(float a, float b, float t) { return a * (1 - t) + b * t; }
float SmoothStart(float t, int n) { float power = t; while (n-- > 0) power *= t; return power; }
float SmoothStop(float t, int n) { return 1 - SmoothStart(1 - t, n); }
float SmoothStep(float t, int a, int b) { return Mix(SmoothStart(t, a), SmoothStop(t, b), t); }
float BellCurve(float t, int n) { return SmoothStart(t, n) * SmoothStop(t, n); }
float Arch2(float t) { return (1 - t) * t; }
"""
_DRAWS = """\
uint2 StartDraws(int a, int b, int pixel)
{ int i = 4 * pixel; return (uint2)((a >> 13) ^ (i >> 5), (uint)b - (uint)(a ^ i)); }
uchar Draw(uint2* state)
{
    uint x = 17 * (*state).x + 13123 * (*state).y;
    *state = (uint2)(x ^ (x << 13), (*state).y ^ (x << 7));
    return (uchar)((float)(15731 * x * x * x + 74323 * x + 871483) * 0x1p-32f * 255);
}
"""
_FORM = """\
__kernel void #type0{suffix}(__global uchar* image, int3 size, int channels, float top,
    __global uchar* active{parameters})
{{
    int i = get_global_id(0);
    if (!active[i % channels]) return;
    float value = #type1(image[i] / top{operands}) * top;
    image[i] = {store};
}}
"""
_STORES = {
    "": "fabs(value) < 0x1p31f ? (int)value & 255 : 0",
    "_c": "(int)fmin(fmax(value, 0.0f), top)",
}


def _family(arity: int, infix: str) -> str:
    forms = []
    for letters in map("".join, itertools.product("vt", repeat=arity)):
        operands = [
            (f", float {name}", f", {name}")
            if letter == "v"
            else (f", __global uchar* {name}", f", {name}[i] / top")
            for name, letter in zip("ab", letters, strict=False)
        ]
        forms.append(
            _FORM.format(
                suffix=infix + (letters and f"_{letters}"),
                parameters="".join(parameter for parameter, _ in operands),
                operands="".join(value for _, value in operands),
                store=_STORES[infix],
            )
        )
    return "".join(forms)


FILES = {
    "utils/indexconversion.cle": _INDEXES,
    "convert/gconvert.cle": _CONVERSION,
    "shapes/masks.cle": _MASKS,
    "interpolator/curves.cle": _CURVES,
    "random/random.cle": _DRAWS,
} | {
    f"dynamic/dyn_{word}_arg{infix}.cle": _family(arity, infix)
    for arity, word in enumerate(("no", "1", "2"))
    for infix in _STORES
}
