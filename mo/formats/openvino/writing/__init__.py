"""Writes a graph as IR 11.

An emitter (emitters/) turns one node into layers (layers.py) of a net (net.py), or declines it. The target (target.py)
has what they decline lowered to simpler operators, and xml_text.py spells the layers that reach a result.
"""
