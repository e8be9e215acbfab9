"""Checks that a result computes what its source does.

Imports edits, precision and below.
"""
