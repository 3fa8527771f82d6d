#!/usr/bin/env python3
"""Draw the manual's images from the real explorer, running its demo in a pseudo-terminal.

screenshots.py BINARY [FOLDER]    (pip install pyte pillow; needs the font DejaVu Sans Mono)
"""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from pathlib import Path

import pyte
from PIL import Image, ImageColor, ImageDraw, ImageFont

CELL = (9, 18)
MARGIN = 12
NAMES = ["background", "default", "red", "green", "brown", "blue", "magenta", "cyan"]
DARK = ["#16181d", "#d8dce3", "#f0787e", "#8fcf86", "#e6c370", "#74aef5", "#c79af0", "#62c6d0"]
LIGHT = ["#fcfcfa", "#24292f", "#c62f39", "#22793a", "#946a00", "#1f62c4", "#8747c9", "#12788a"]
# Crossterm names the basic colours by their index, which pyte turns into these.
INDEXED = ["cd0000", "00cd00", "cdcd00", "0000ee", "cd00cd", "00cdcd"]
FONTS = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", 15) for weight in ("", "-Bold")]
FALLBACK = ImageFont.truetype("DejaVuSans.ttf", 14)

# Name, palette, seconds to wait, keys.
STILLS = [
    ("explorer", DARK, 2.5, "]]]]"),
    ("transcript", LIGHT, 2.5, "st"),
    ("timeline", DARK, 2.5, "s3j"),
    ("cost", LIGHT, 2.5, "5"),
]
# Each step of the animation: keys, and how many half seconds to show what follows.
TOUR = [("", 18), ("s", 4), ("]", 6), ("t", 6), ("3", 5), ("4", 5), ("e", 6), ("5", 6)]


class Screen(pyte.Screen):
    """Pyte does not know faint text, so it is kept as blinking text, which is never used."""

    def select_graphic_rendition(self, *attrs: int) -> None:
        if attrs == (2,):
            attrs = (5,)
        elif attrs == (22,):
            attrs = (22, 25)
        super().select_graphic_rendition(*attrs)


class Explorer:
    def __init__(self, terminal: int, columns: int, rows: int) -> None:
        self.terminal, self.screen = terminal, Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)

    def press(self, keys: str, seconds: float) -> None:
        os.write(self.terminal, keys.encode())
        deadline = time.monotonic() + seconds
        while select.select([self.terminal], [], [], max(0.02, deadline - time.monotonic()))[0]:
            self.stream.feed(os.read(self.terminal, 1 << 16))

    def picture(self, palette: list[str]) -> Image.Image:
        colours = dict(zip(NAMES + INDEXED, palette + palette[2:], strict=True))
        size = (
            self.screen.columns * CELL[0] + 2 * MARGIN,
            self.screen.lines * CELL[1] + 2 * MARGIN,
        )
        image = Image.new("RGB", size, palette[0])
        draw = ImageDraw.Draw(image)
        for row in range(self.screen.lines):
            for column in range(self.screen.columns):
                cell = self.screen.buffer[row][column]
                ink, paper = (ImageColor.getrgb(c) for c in (colours[cell.fg], palette[0]))
                if cell.blink:
                    ink = tuple((3 * a + 2 * b) // 5 for a, b in zip(ink, paper, strict=True))  # type: ignore[assignment]
                x, y = MARGIN + column * CELL[0], MARGIN + row * CELL[1]
                if cell.reverse:
                    draw.rectangle((x, y, x + CELL[0] - 1, y + CELL[1] - 1), ink)
                    ink = paper
                font = FALLBACK if cell.data in ("⏎", "‖") else FONTS[cell.bold]
                draw.text((x, y), cell.data, ink, font)
        return image


@contextlib.contextmanager
def demo(binary: str, columns: int, rows: int) -> Iterator[Explorer]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    process = subprocess.Popen(
        [binary, "demo"],
        stdin=theirs,
        stdout=theirs,
        env={"TERM": "xterm-256color", "TZ": "UTC"},
        start_new_session=True,
    )
    try:
        yield Explorer(ours, columns, rows)
    finally:
        process.terminate()
        process.wait()
        os.close(ours)
        os.close(theirs)


def main() -> None:
    binary, folder = sys.argv[1], Path(sys.argv[2] if sys.argv[2:] else "docs/images")
    for name, palette, seconds, keys in STILLS:
        with demo(binary, 124, 36) as explorer:
            explorer.press("", seconds)
            explorer.press(keys, 0.4)
            explorer.picture(palette).quantize(128).save(folder / f"{name}.png", optimize=True)
    screens = []
    with demo(binary, 110, 30) as explorer:
        for keys, length in TOUR:
            for at in range(length):
                explorer.press("" if at else keys, 0.3)
                screens.append(explorer.picture(DARK))
    palette_image = screens[TOUR[0][1] + 5].quantize(96)
    first, *rest = (s.quantize(palette=palette_image, dither=Image.Dither.NONE) for s in screens)
    first.save(folder / "demo.gif", save_all=True, append_images=rest, duration=500, loop=0)


if __name__ == "__main__":
    main()
