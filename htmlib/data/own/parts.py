"""A part of a user's data set, such as its training set, as its files hold it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from htmlib.data.pictures import read_pixels


@dataclass
class Part:
    """Pictures, as one array or as the paths of their files, and their labels as text if they have any."""

    pictures: np.ndarray | Sequence[Path]
    labels: np.ndarray | None
    name: str = ""

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index: int) -> np.ndarray:
        picture = self.pictures[index]
        return read_pixels(picture) if isinstance(picture, Path) else picture

    def title(self, index: int) -> str:
        """What to call a picture in a message."""
        return f"{self.name}:{index + 1}" if isinstance(self.pictures, np.ndarray) else str(self.pictures[index])
