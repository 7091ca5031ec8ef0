"""The check of image accesses: is the texel inside the image, and of the type that it is taken for?

A bad access is still made, since the library keeps every one inside the image's memory.
"""

from collections.abc import Sequence
from functools import partial

from clpy_runtime.compiler.contract.abi import SAMPLER_FLAGS, ImageDescriptor
from clpy_runtime.compiler.contract.mipmaps import LEVELS_OFFSET, MOST_LEVELS
from clpy_runtime.compiler.ir.nodes import F32, I32, I64, Access, Const, Op, Value
from clpy_runtime.compiler.language.builtins.constants import MACROS
from clpy_runtime.compiler.language.builtins.overload import LIBRARY_PREFIX
from clpy_runtime.compiler.sanitizer import remarks
from clpy_runtime.compiler.sanitizer.bounds import Bounds
from clpy_runtime.compiler.sanitizer.definedness import Definedness
from clpy_runtime.compiler.sanitizer.instrument import Check, Instrumenter

_ACTIONS = {
    **dict.fromkeys(("image_read", "image_read_level", "image_sample", "image_sample_lod"), "read"),
    **dict.fromkeys(("image_write", "image_write_level"), "write"),
}
_AXES = "width", "height", "depth"
_ADDRESS_MODE = 0xE
_FAR = 1 << 30


class Images(Check):
    def __init__(self, b: Instrumenter, bounds: Bounds, definedness: Definedness | None) -> None:
        super().__init__(b)
        self._bounds = bounds
        self._definedness = definedness

    def on_compute(self, op: Op) -> None:
        """The library's functions take `image, axes, at, layer`, and a sampler or a colour.

        Those for mipmaps then take a level, or a level of detail.
        """
        action = op.opcode == "call" and _ACTIONS.get(op.attr.removeprefix(LIBRARY_PREFIX))
        if not action:
            return
        b, (image, _, *at, _), rest = self.b, op.args[:6], op.args[6:]
        detail = rest[4 if action == "write" else 1 :]
        if self._definedness:
            self._definedness.forbid([*op.args[2:6], *detail], "address", action=action)
            if action == "write":
                self._forbid_undefined_channels(self._definedness, image, rest[:4])
        number = self._bounds.origin(image).number
        sizes = [self._field(image, axis) for axis in _AXES]
        # A level of detail is clamped, and comes with coordinates that mean the same in each level.
        level: Value = Const(I32, 0)
        if op.attr.endswith("_level"):
            level = self._existing_level(image, b.value(detail[0]), action)
            sizes = [b.op("umax", b.op("lshr", size, level), 1) for size in sizes]
        sampler = b.value(rest[0]) if action == "read" else None
        texel = [
            self._whole(image, axis, b.value(x), sampler) for axis, x in zip(_AXES, at, strict=True)
        ]
        outside = b.any(b.op("ule", size, x) for size, x in zip(sizes, texel, strict=True))
        if sampler:
            outside = b.op("and", outside, b.op("eq", b.op("and", sampler, _ADDRESS_MODE), 0))
        if action == "write" and "races" in b.survey.checks:
            self._watch(image, [*texel, b.value(op.args[5])], rest[:4])
        x, y, z = (b.resize(each, I64, signed=True) for each in texel)
        z = b.op("add", b.op("mul", z, MOST_LEVELS), b.resize(level, I64))  # There is no more room.
        b.provided(outside, lambda: b.report(b.site("texel", action=action), number, x, z, y))

    def _watch(self, image: Value, place: Sequence[Value], colour: Sequence[Value]) -> None:
        """Show a write to the race check. `place` has the texel's coordinates, and its layer."""
        b = self.b
        axes = [
            (self._field(image, axis), x) for axis, x in zip((*_AXES, "layers"), place, strict=True)
        ]
        index: Value = Const(I64, 0)
        for size, x in reversed(axes):
            index = b.op("add", b.op("mul", index, b.resize(size, I64)), b.resize(x, I64))
        with b.when(b.not_(b.any(b.op("ule", size, x) for size, x in axes))):
            site, number = (
                b.reached(b.site("race", action="write")),
                self._bounds.origin(image).number,
            )
            b.group_helper("watch_texel", site, number, index, b.digest(b.all(colour)))

    def _existing_level(self, image: Value, level: Value, action: str) -> Value:
        """Report a level that the image lacks, and give the first in its place."""
        b = self.b
        address = b.offset(b.value(image), LEVELS_OFFSET)
        is_missing = b.op("ule", b.load(address, I32, Access("constant", 1))[0], level)
        number, wide = self._bounds.origin(image).number, b.resize(level, I64, signed=True)
        b.provided(is_missing, lambda: b.report(b.site("level", action=action), number, wide))
        return b.select(is_missing, 0, level)

    def on_remark(self, probe: Op) -> None:
        b, name = self.b, probe.attr.subject
        if name == remarks.LAYER:
            image, layer = probe.args[0], b.value(probe.args[1])
            number, wide = self._bounds.origin(image).number, b.resize(layer, I64, signed=True)
            b.provided(
                b.op("ule", self._field(image, "layers"), layer),
                lambda: b.report(b.site("layer", action="write"), number, wide),
            )
        elif name.startswith((remarks.IMAGE_READ, remarks.IMAGE_WRITE)):
            image, suffix = probe.args[0], name.partition("image")[2]
            signed, unsigned = (
                self._is_one_of(image, "channel_type", [f"{sign}_INT{n}" for n in (8, 16, 32)])
                for sign in ("SIGNED", "UNSIGNED")
            )
            wrong = {"i": b.not_(signed), "ui": b.not_(unsigned)}
            b.provided(
                wrong.get(suffix) or b.op("or", signed, unsigned),
                lambda: b.report(
                    b.site("texel type", action=name), self._bounds.origin(image).number
                ),
            )

    def _whole(self, image: Value, axis: str, x: Value, sampler: Value | None) -> Value:
        """The number of the texel that a coordinate lies in."""
        b = self.b
        if not (sampler and x.type.is_float):
            return x
        flag = b.op("and", sampler, SAMPLER_FLAGS["NORMALIZED_COORDS_TRUE"])
        scaled = b.op("fmul", x, b.cast("sitofp", self._field(image, axis), F32))
        floor = b.op("floor", b.select(b.op("ne", flag, 0), scaled, x))
        return b.cast("fptosi", b.op("fmin", b.op("fmax", floor, -_FAR), _FAR), I32)

    def _forbid_undefined_channels(
        self, definedness: Definedness, image: Value, colour: Sequence[Value]
    ) -> None:
        """A program need not set the components for which the image has no channel."""
        orders = "R RG RA INTENSITY LUMINANCE DEPTH", "RG", "", "A RA"
        for component, own in zip(colour, orders, strict=True):
            is_kept = self._is_one_of(
                image, "channel_order", ["RGBA", "BGRA", "ARGB", "sRGBA", "sBGRA", *own.split()]
            )
            self.b.provided(is_kept, partial(definedness.forbid, [component], "colour"))

    def _is_one_of(self, image: Value, field: str, names: Sequence[str]) -> Value:
        b, code = self.b, self._field(image, field)
        return b.any(b.op("eq", code, int(MACROS[f"CLK_{name}"], 0)) for name in names)

    def _field(self, image: Value, name: str) -> Value:
        b = self.b
        address = b.offset(b.value(image), ImageDescriptor._fields.index(name), I32.size)
        return b.load(address, I32, Access("constant", 1))[0]
