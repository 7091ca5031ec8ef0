"""Code that gdb can step through, for `-g` and `clpy debug`. Ordinary builds import none of this.

    lowering   lowers the program once more, with a "statement" operation before each statement
    tables     gives each function a table of its variables' addresses, and its work-item's ids
    writer     turns each "statement" into a DWARF line, and says where the tables are
    watched    tells the debugger when a work-item that it waits for starts
    dwarf      describes types, scopes and places as LLVM's metadata

The work-items of a group take turns on one stack, from barrier to barrier, so a variable has no
fixed place in its frame. But a table is private memory like any other: each item has its own, and
it lasts across barriers. A statement only has to note which table is the current one.
"""
