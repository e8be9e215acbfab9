"""Small TensorFlow and TensorFlow Lite models, with the outputs that those frameworks give."""

import os

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # only its kernels take images with their channels first
