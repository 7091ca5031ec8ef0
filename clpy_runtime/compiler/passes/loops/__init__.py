"""Passes that reshape a work-item's loops and accesses to suit its schedule."""
