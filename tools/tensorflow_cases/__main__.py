"""Record reference cases with the installed TensorFlow, Keras and LiteRT.

    python -m tools.tensorflow_cases tests/formats/tensorflow/cases.tar.xz
    python -m tools.tensorflow_cases FOLDER 'conv*'

A case is a folder with the model, and feeds-K.npz and expected-K.npz, which go by the names of inputs and outputs.
"""

import sys

from tools.recorded_cases import main

from . import control, layers, lite, networks, tensors  # noqa: F401  (they register cases)
from .recording import CASES

sys.exit(main(__doc__, CASES))
