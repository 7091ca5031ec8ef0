"""Passes over the code of one work-item, before its schedule is known."""
