"""Source in, IR out: one package for each language."""
