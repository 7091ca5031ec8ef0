"""The run-time half of `clpy check`. `compiler.checks` makes kernels that check themselves.

    shadows    which bytes of each buffer were never written
    launch     sets up the state that a checked kernel works on, and collects its findings
    findings   turns them into reports
    reports    what a report holds, and how it reads
    reporter   says each thing once, and counts the rest

Nothing here is imported unless checks are on.
"""
