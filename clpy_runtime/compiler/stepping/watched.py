"""Let a debugger hear of the few work-items that it wants, so that the others run at full speed.

A breakpoint with a condition stops the process for every item, at half a millisecond each. So the
debugger keeps it off, and sets a flag for its item in `clpy_watched`. An item that starts and finds
its flag set calls `clpy_watched_item`, where the debugger turns the breakpoint on. Some other items
share that flag. `debug/gdb_commands.py` is the other half.
"""

from clpy_runtime.compiler.ir.attributes import LibcFunction
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.language.ctype import UCHAR, Array
from clpy_runtime.compiler.stepping.dwarf import Metadata

ON_ITEM_START = LibcFunction("clpy.item_starts", 1)

_FLAGS = 1 << 20
_STEPS = (1, 1021, 104729)  # From one item's flag to its neighbour's, in each dimension.


def announce_item(b: Builder) -> None:
    x, y, z = (b.op("mul", b.work_item("global_id", axis), _STEPS[axis]) for axis in range(3))
    flag = b.op("and", b.op("add", b.op("add", x, y), z), _FLAGS - 1)
    b.effect("call_libc", [flag], (), ON_ITEM_START)


def definitions(metadata: Metadata) -> str:
    described = metadata.global_variable("clpy_watched", Array(UCHAR, _FLAGS))
    return f"""
@clpy.watched = internal global [{_FLAGS} x i8] zeroinitializer, !dbg {described}

define internal void @clpy_watched_item.hook() #0 {{
  ret void
}}

define internal void @{ON_ITEM_START.name}(i64 %index, ...) #0 {{
  %place = getelementptr i8, ptr @clpy.watched, i64 %index
  %flag = load volatile i8, ptr %place
  %is_set = icmp ne i8 %flag, 0
  br i1 %is_set, label %tell, label %done
tell:
  call void @clpy_watched_item.hook()
  br label %done
done:
  ret void
}}"""
