"""Keep LLVM 22's code generator for AVX-512 out of an endless loop.

It never finishes a shuffle that spreads part of a sum, or of any other binary operation, of 64
bytes. Its optimiser makes that shape from harmless ones, so the cure has to come after it: a fence,
which costs no instruction, hides how the bytes were made.
"""

import re

VECTOR = "<64 x i8>"

_FLOATS = "<16 x float>"
_COMPUTED = re.compile(
    rf"^  (%[\w.]+) = (?!load|shufflevector|insertelement)[^\n]*{VECTOR}", re.MULTILINE
)
_SHUFFLE = re.compile(
    rf"^  %([\w.]+) = shufflevector {VECTOR} (%[\w.]+), (?={VECTOR} poison)", re.MULTILINE
)


def fenced(module: str) -> str:
    """The module's text, with a fence before each shuffle that might be such a one."""
    computed = set(_COMPUTED.findall(module))

    def fence(shuffle: re.Match[str]) -> str:
        result, source = shuffle.groups()
        if source not in computed:
            return shuffle[0]
        name = f"%fence.{shuffle.start()}"
        return (
            f"  {name}.in = bitcast {VECTOR} {source} to {_FLOATS}\n"
            f"  {name} = call {_FLOATS} @llvm.arithmetic.fence({_FLOATS} {name}.in)\n"
            f"  {name}.out = bitcast {_FLOATS} {name} to {VECTOR}\n"
            f"  %{result} = shufflevector {VECTOR} {name}.out, "
        )

    return _SHUFFLE.sub(fence, module)
