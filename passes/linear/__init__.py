"""Linear algebra: arithmetic that moves into weights, and linear operators that merge.

Imports passes.common and what lies below the rules.
"""
