"""The steps that lose precision on purpose.

Imports execution and below.
"""
