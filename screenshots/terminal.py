"""Drives a command in a private tmux server, and draws what its terminal shows."""

import re
import shlex
import subprocess
import time
import uuid
from functools import cache

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 10
# Glyphs that must touch their neighbours are drawn as shapes: a font leaves seams.
LINES = {"─": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu", "└": "ru", "┘": "lu", "┴": "lru"}
BLOCKS = "▁▂▃▄▅▆▇█"


@cache
def font(bold):
    return ImageFont.truetype("DejaVuSansMono-Bold.ttf" if bold else "DejaVuSansMono.ttf", 15)


class Terminal:
    def __init__(self, command, size=(160, 45), environment=None, folder="."):
        self._socket = f"seatrial-{uuid.uuid4().hex[:8]}"
        variables = {"COLORTERM": "truecolor", "TERM": "xterm-256color", "LANG": "C.UTF-8"} | (environment or {})
        line = shlex.join(["env", *(f"{name}={value}" for name, value in variables.items()), *map(str, command)])
        width, height = map(str, size)
        self._tmux("new-session", "-d", "-x", width, "-y", height, "-c", str(folder), f"{line}; echo exit $?; cat")
        self._tmux("set", "-s", "escape-time", "0")

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-L", self._socket, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._tmux("kill-server")

    def press(self, *keys, pause=0.3):
        for key in keys:
            self._tmux("send-keys", key)
            time.sleep(pause)

    def type(self, text):
        self._tmux("send-keys", "-l", text)

    def resize(self, width, height):
        self._tmux("resize-window", "-x", str(width), "-y", str(height))
        time.sleep(0.7)

    def text(self):
        return self._tmux("capture-pane", "-p")

    def wait_for(self, pattern, seconds=60):
        deadline = time.monotonic() + seconds
        while not (found := re.search(pattern, self.text())):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{pattern!r} never appeared:\n{self.text()}")
            time.sleep(0.1)
        return found

    def capture(self):
        return self._tmux("capture-pane", "-p", "-e", "-N")

    def picture(self, path):
        draw(self.capture()).quantize(128, dither=Image.Dither.NONE).save(path, optimize=True)


def draw(capture):
    console, lines = Console(), Text.from_ansi(capture.rstrip("\n")).split("\n", allow_blank=True)
    columns = max(80, *(line.cell_len for line in lines))
    cells = [(y, segment) for y, line in enumerate(lines) for segment in line.render(console)]
    backgrounds = [s.style.bgcolor.get_truecolor() for _, s in cells if s.style and s.style.bgcolor] or [(14, 22, 32)]
    paper = tuple(max(set(backgrounds), key=backgrounds.count))
    image = Image.new("RGB", (columns * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN), paper)
    pen, row, column = ImageDraw.Draw(image), -1, 0
    for y, (text, style, _) in cells:
        row, column = y, column if y == row else 0
        ink = tuple(style.color.get_truecolor()) if style and style.color else (219, 228, 236)
        behind = tuple(style.bgcolor.get_truecolor()) if style and style.bgcolor else paper
        ink, behind = (behind, ink) if style and style.reverse else (ink, behind)
        for character in text:
            left, top = MARGIN + column * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
            pen.rectangle((left, top, left + cell_len(character) * CELL_WIDTH, top + CELL_HEIGHT - 1), behind)
            glyph(pen, character, left, top, ink, bool(style and style.bold))
            column += cell_len(character)
    return image


def glyph(pen, character, left, top, ink, bold):
    right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
    x, y = left + CELL_WIDTH // 2, top + CELL_HEIGHT // 2
    if character in LINES:
        ends = {"l": (left, y), "r": (right, y), "u": (x, top), "d": (x, bottom)}
        for side in LINES[character]:
            pen.line([(x, y), ends[side]], ink)
    elif character in BLOCKS:
        pen.rectangle((left, bottom + 1 - (BLOCKS.index(character) + 1) * CELL_HEIGHT // 8, right, bottom), ink)
    elif character != " ":
        pen.text((left, top), character, ink, font(bold))
