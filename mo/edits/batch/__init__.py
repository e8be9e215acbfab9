"""Changes the batch size of a graph that has it built in.

Imports edits and below.
"""
