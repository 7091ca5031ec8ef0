"""Rewrite a kernel so that it checks itself as it runs. `debug.checking` is the other half.

The rewriting comes before any optimisation, while every access in the source is still there. The
result is ordinary IR, so the usual passes compile it, and remove the checks that can never fail.

    records      what a checked kernel and the runtime tell each other
    build        the whole kernel: which checks run, and the entry that sets them up
    instrument   one function: copies it, and calls the checks at their hooks
    remarks      lowers the source again, with what the checks need to know of it
    bounds, images, definedness, races, meetings, arithmetic, timeout    the checks
    flow         which objects each access may reach
    rounds       which reads of local memory can't race
    outputs      which buffers the kernel writes, and which of their bytes are padding
    helpers.cl   the parts of them that run out of line
    counting     the plug-in of `clpy profile`, with counting.cl; `counters` is its `records`
"""
