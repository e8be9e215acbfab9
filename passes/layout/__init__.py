"""Moves Transposes through whole regions, by what each operator declares about its axes.

Imports passes.common and what lies below the rules.
"""
