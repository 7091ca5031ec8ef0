"""The preprocessor: source files in, one list of tokens out.

`directives` walks through the files, and lexes only the text that the conditionals let through.
`definitions` reads each `#define`, and `macros` expands the text. `conditions` evaluates `#if`, and
`predefined` lists the macros that every program starts with.
"""
