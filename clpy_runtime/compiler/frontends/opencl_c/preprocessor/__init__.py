"""The preprocessor: source files in, one list of tokens out.

`directives` walks through the files, and lexes only the text that the conditionals let through.
`macros` expands that text. `conditions` evaluates `#if`, and `predefined` lists the macros that
every program starts with.
"""
