"""Finds attention in the arithmetic that exporters write for it.

Imports its own family, passes.common and what lies below the rules.
"""
