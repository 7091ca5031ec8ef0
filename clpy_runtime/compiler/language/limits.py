"""Bounds on the front end's work. Each is far above what real programs need."""

ERRORS = 20  # reported before giving up
WARNINGS = 100  # shown in the log
NESTING = 2_000  # of brackets, operators, declarators and statements
OPERATOR_CHAIN = 20_000  # terms in a row, as in a sum
RANGE_VALUES = 200_000  # in all the `case first ... last` and `[first ... last]` of a program
INCLUDE_DEPTH = 200
INCLUDES = 20_000
EXPANSION_TOKENS = 10_000_000  # handled for one use of a macro
PROGRAM_TOKENS = 30_000_000  # handled by the preprocessor in all
OBJECT_BYTES = 1 << 40  # of a type
STATIC_BYTES = 1 << 28  # of a variable whose bytes are part of the program
VECTOR_LENGTH = 1024  # of a type made by an attribute
ALIGNMENT = 1 << 16
