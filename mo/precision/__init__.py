"""The steps that lose precision on purpose, and the measurement of what they lose.

`lowering` holds their order. Imports execution and below.
"""
