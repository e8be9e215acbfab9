"""Parses the flags that edit a model, before any model is read. Readers may need them as well as the edits do.

Imports ir and below.
"""
