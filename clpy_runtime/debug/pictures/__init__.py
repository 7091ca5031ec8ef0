"""Draw a small launch: its work-items against the memory that they read and write.

scene    sorts a launch's events into steps, arrays and cells, and finds the cells that race
layout   places the boxes of one step
drawing  writes them as SVG, and the steps as a piece of a page
"""
