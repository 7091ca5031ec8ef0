"""What `clpy explain` shows: a kernel at each stage of the compiler, and notes on its source.

stages   runs the real pipeline, and keeps the text of each stage
notes    ties what the vectoriser found to places in the source
"""
