"""Which of a detector's classes matter before anyone has labelled a box."""

from collections.abc import Sequence

import numpy as np

ROAD_USERS = {"person", "bicycle", "car", "motorcycle", "motorbike", "bus", "train", "truck"}
GENERAL_PURPOSE = 50  # classes. COCO has 80, with kites and toasters among them


def are_of_interest(classes: Sequence[str]) -> np.ndarray:
    """Of a general-purpose detector's classes only the road users, and of any other's all."""
    is_general = len(classes) >= GENERAL_PURPOSE and "car" in classes
    return np.array([name in ROAD_USERS or not is_general for name in classes], bool)
