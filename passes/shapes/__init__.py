"""Shape arithmetic, rebuilt from what inference knows, and the operators that it feeds.

Imports passes.common and what lies below the rules.
"""
