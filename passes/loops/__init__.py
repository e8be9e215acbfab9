"""Rules on what a Loop carries and how long it runs, up to recognizing a recurrent layer.

Imports passes.common and what lies below the rules.
"""
