"""Files to graphs, and back: a package for each format, and what they share. No format imports another.

Imports targets and below.
"""
