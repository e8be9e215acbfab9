"""The order of a conversion's steps, what it reports, and the loading of extensions.

Imports verification and below.
"""
