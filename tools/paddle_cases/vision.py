"""Every architecture in paddle.vision.models. They are too large to keep with the tests."""

import sys
from functools import partial

from paddle.vision import models

from tools.recorded_cases import main

from .recording import Case, LayerCase, floats

IMAGES = {"LeNet": floats(-2, 1, 28, 28), "inception_v3": floats(-1, 3, 299, 299)}


def architectures() -> list[Case]:
    names = ["LeNet", *(name for name in models.__all__ if name.islower())]
    return [
        LayerCase(
            name,
            partial(getattr(models, name), num_classes=10),
            [IMAGES.get(name, floats(-1, 3, 224, 224))],
        )
        for name in names
    ]


if __name__ == "__main__":
    sys.exit(main(__doc__, {case.name: case.record for case in architectures()}))
