"""The rule engine: rules, the targets that they answer to, and the worklist that applies them.

Imports protos and below, and knows no operator or rule by name.
"""
