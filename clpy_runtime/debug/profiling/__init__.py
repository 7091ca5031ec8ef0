"""What a kernel would cost on a GPU. `compiler.sanitizer.counting` makes kernels that count.

counter    sets up the counters of one launch, and reads them
profile    a kernel's counts by line, summed over its launches
profiler   the observer behind `clpy profile`
advice     the sentence about the worst line
listing    the source beside its counts, as text or as a page
"""
