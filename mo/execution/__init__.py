"""Generates inputs for a model, and runs it in a worker process.

Imports formats and below.
"""
