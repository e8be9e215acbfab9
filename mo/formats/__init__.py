"""Files to graphs, and back: a package for each format, and what they share. No format imports another.

A reader builds on `translating`. `indexing`, `windows` and `suppression` hold the translations that several need.

Imports targets and below.
"""
