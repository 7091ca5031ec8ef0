"""Decide how a kernel's work-items are laid over lanes and loops."""
