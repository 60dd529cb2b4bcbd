"""The array that a program returns."""

from typing import Any

import numpy as np

from kvass.fl import images
from kvass.fl.files import encoding
from kvass.live.host import ShownArray


class Picture(ShownArray):
    """An ordinary array, which a notebook shows as a picture. A volume shows its first slice."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from a picture is plain numbers."""
        return array[()] if return_scalar else array

    def _repr_png_(self) -> bytes | None:
        pixels = np.asarray(self[0] if self.ndim == 4 else self)
        try:
            return encoding.png(images.as_bytes(images.from_array(pixels))[0])
        except images.ImageError:
            return None  # a part, such as one pixel, which is shown as numbers
