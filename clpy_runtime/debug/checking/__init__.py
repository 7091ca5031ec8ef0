"""The run-time half of `clpy check`. `compiler.sanitizer` makes kernels that check themselves.

    checker      the observer, which hands calls and commands to the rest
    shadows      which bytes of each buffer were never written
    launch       sets up the state that a checked kernel works on, and collects its findings
    arena        memory for histories, which the launches of a queue use in turn
    findings     turns them into reports
    results      undefined bytes that the host reads
    outcomes     reports a command's findings when it ends
    verdicts     what each kind of finding means
    watchdog     counts a launch's time, for `--timeout`
    host_races   races of commands and of the host, with `order`, `uses` and `host_memory`
    freed        shared virtual memory that is used after it was freed
    arguments    scalar arguments of the wrong type
    reports      what a report holds, and how it reads
    reporter     says each thing once, and counts the rest

Start with `checker`.
"""
