"""Record reference cases with the installed Paddle: ProgramDesc under 2.6, PIR under 3.

    python -m tools.paddle_cases tests/formats/paddle/cases-pd3.tar.xz

A case is a folder with the model, feeds-K.npz and expected-K.npz.
"""

import sys

from tools.recorded_cases import main

from . import control, corners, detection, layers, retired, tensors  # noqa: F401  (they register cases)
from .recording import CASES

sys.exit(main(__doc__, {name: case.record for name, case in CASES.items()}))
