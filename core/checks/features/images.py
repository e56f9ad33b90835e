"""Small pictures in the formats and shapes that users send."""

import io
from functools import cache

lazy from PIL import Image

from seatrial.core.wire.ask import Media

# The format, Pillow's mode, and the size.
_PICTURES = {
    "png": ("png", "RGB", (64, 64)),
    "jpeg": ("jpeg", "RGB", (64, 64)),
    "webp": ("webp", "RGB", (64, 64)),
    "gif": ("gif", "P", (64, 64)),
    "bmp": ("bmp", "RGB", (64, 64)),
    "cmyk": ("jpeg", "CMYK", (64, 64)),
    "palette": ("png", "P", (64, 64)),
    "transparent": ("png", "RGBA", (64, 64)),
    "grey": ("png", "L", (64, 64)),
    "pixel": ("png", "RGB", (1, 1)),
    "strip": ("png", "RGB", (300, 3)),
    "screenshot": ("png", "RGB", (1921, 1081)),
    "deep": ("png", "I;16", (64, 64)),
}
_CORRUPT_BYTES = 40


@cache
def picture(name: str) -> Media:
    if name == "corrupt":
        return Media("image/png", picture("png").data[:_CORRUPT_BYTES])
    kind, mode, size = _PICTURES[name]
    file = io.BytesIO()
    Image.new(mode, size, 0 if mode == "I;16" else "red").save(file, kind)
    return Media(f"image/{kind}", file.getvalue())
