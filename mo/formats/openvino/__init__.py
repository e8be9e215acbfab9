"""OpenVINO's IR: a model.xml of layers and edges, and a model.bin of weights. Nothing here imports OpenVINO.

`reading` and `writing` share only the tables beside this file, and import what any format may.
"""
