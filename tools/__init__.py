"""Commands for those who work on clpy-runtime. They are not installed with it."""
