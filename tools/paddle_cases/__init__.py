"""Reference cases for the Paddle converter, recorded with Paddle itself."""
