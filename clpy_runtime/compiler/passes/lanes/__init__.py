"""Prepare code to run several work-items side by side in SIMD lanes."""
