"""The palette and the lettering that every world's picture uses."""

from functools import cache, lru_cache
from importlib.metadata import distribution

from PIL import Image, ImageDraw, ImageFont

SIZE = 640, 368
"""Multiples of 16, as video encoders prefer."""

BACKGROUND, GRID, MUTED, TEXT = "#10151c", "#26303c", "#8794a3", "#e8edf2"
RADAR, JAMMER, JAMMER_FILL, GOOD = "#56b4e9", "#e69f00", "#4a3a14", "#ffffff"


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font, without importing it. Pillow's own has no accented letters."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)


def one_line(text: str) -> str:
    """With a space for each line break or control character that a user's name may hold."""
    return "".join(each if each.isprintable() else " " for each in text)


@lru_cache(maxsize=1024)
def _stencil(text: str, size: int) -> Image.Image:
    text = one_line(text)
    stencil = Image.new("L", (int(_font(size).getlength(text)) + 2, size + 5))
    ImageDraw.Draw(stencil).text((0, 0), text, 255, _font(size))
    return stencil


def write(
    image: Image.Image, x: float, y: float, text: str, colour: str = MUTED, size: int = 11
) -> None:
    """Letter `text` from its top left corner. Glyphs are slow, so recent lines are remembered."""
    image.paste(colour, (round(x), round(y)), _stencil(text, size))


def blank() -> Image.Image:
    """An empty frame."""
    return Image.new("RGB", SIZE, BACKGROUND)
