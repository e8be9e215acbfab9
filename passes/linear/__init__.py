"""Linear algebra: arithmetic that moves into weights, and linear operators that merge."""
