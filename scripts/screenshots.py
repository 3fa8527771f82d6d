#!/usr/bin/env python3
"""Draw the manual's images from the real explorer, running in a pseudo-terminal.

screenshots.py BINARY [FOLDER]

Needs `pip install pyte pillow`, and the fonts DejaVu and Droid Sans Fallback.
"""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
JAPANESE = ImageFont.truetype("DroidSansFallbackFull.ttf", 16)
ROOT = Path(__file__).resolve().parent.parent
CLAUDE_CODE = ROOT / "tests/data/coding-agents/claude-code/own-logs"


@dataclass(frozen=True)
class Still:
    name: str
    palette: list[str]
    keys: Sequence[str]
    argument: str = "demo"


STILLS = [
    Still("explorer", DARK, ["!", "\r"]),
    Still("transcript", LIGHT, ["!", "\r", "t", ",", ",", ","]),
    Still("timeline", DARK, ["s", "3", "j"]),
    Still("cost", LIGHT, ["5", "l"]),
    Still("context", DARK, ["!", "\r", "8"]),
    Still("agents", DARK, ["e"], "--agents"),
]
# Each step of the animation: keys, and how many half seconds to show what follows.
TOUR = [("", 14), ("!", 7), ("\r", 7), ("e", 6), ("t", 6), ("8", 5), ("5l", 6)]


class Screen(pyte.Screen):
    """Pyte does not know faint text, so it is kept as blinking text, which is never used."""

    def select_graphic_rendition(self, *attrs: int) -> None:
        if attrs == (2,):
            attrs = (5,)
        elif attrs == (22,):
            attrs = (22, 25)
        super().select_graphic_rendition(*attrs)


def font_for(sign: str, is_bold: bool) -> ImageFont.FreeTypeFont:
    if sign >= "\u3000":
        return JAPANESE
    return FALLBACK if sign in ("⏎", "‖") else FONTS[is_bold]


def faded(ink: tuple[int, ...], paper: tuple[int, ...]) -> tuple[int, ...]:
    return tuple((3 * a + 2 * b) // 5 for a, b in zip(ink, paper, strict=True))


class Explorer:
    def __init__(self, terminal: int, columns: int, rows: int) -> None:
        self.terminal, self.screen = terminal, Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)

    def press(self, keys: str, seconds: float) -> None:
        os.write(self.terminal, keys.encode())
        deadline = time.monotonic() + seconds
        while select.select([self.terminal], [], [], max(0.02, deadline - time.monotonic()))[0]:
            self.stream.feed(os.read(self.terminal, 1 << 16))

    def wait_for_problems(self) -> None:
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            self.press("", 0.1)
            shown = "\n".join(self.screen.display)
            if "Problems" in shown and "looking…" not in shown:
                return
        raise TimeoutError(shown)

    def picture(self, palette: list[str]) -> Image.Image:
        colours = dict(zip(NAMES + INDEXED, palette + palette[2:], strict=True))
        size = (
            self.screen.columns * CELL[0] + 2 * MARGIN,
            self.screen.lines * CELL[1] + 2 * MARGIN,
        )
        paper = ImageColor.getrgb(palette[0])
        image = Image.new("RGB", size, paper)
        draw = ImageDraw.Draw(image)
        for row in range(self.screen.lines):
            for column in range(self.screen.columns):
                cell = self.screen.buffer[row][column]
                ink: tuple[int, ...] = ImageColor.getrgb(colours[cell.fg])
                if cell.blink:
                    ink = faded(ink, paper)
                x, y = MARGIN + column * CELL[0], MARGIN + row * CELL[1]
                if cell.reverse:
                    draw.rectangle((x, y, x + CELL[0] - 1, y + CELL[1] - 1), ink)
                    ink = paper
                draw.text((x, y), cell.data, ink, font_for(cell.data, cell.bold))
        return image


@contextlib.contextmanager
def explore(binary: str, argument: str, columns: int, rows: int) -> Iterator[Explorer]:
    """With an empty home folder, so that the only coding agent's logs are the recorded ones."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    with tempfile.TemporaryDirectory() as home:
        environment = {"TERM": "xterm-256color", "TZ": "UTC", "HOME": home}
        process = subprocess.Popen(
            [binary, argument],
            stdin=theirs,
            stdout=theirs,
            env={**environment, "CLAUDE_CONFIG_DIR": str(CLAUDE_CODE)},
            start_new_session=True,
        )
        try:
            explorer = Explorer(ours, columns, rows)
            explorer.wait_for_problems()
            yield explorer
        finally:
            process.terminate()
            process.wait()
            os.close(ours)
            os.close(theirs)


def draw_still(binary: str, still: Still, folder: Path) -> None:
    with explore(binary, still.argument, 140, 36) as explorer:
        for key in still.keys:
            explorer.press(key, 0.8)
        image = explorer.picture(still.palette)
    image.quantize(128).save(folder / f"{still.name}.png", optimize=True)


def draw_tour(binary: str, folder: Path) -> None:
    screens = []
    with explore(binary, "demo", 124, 30) as explorer:
        for keys, length in TOUR:
            for at in range(length):
                explorer.press("" if at else keys, 0.3)
                screens.append(explorer.picture(DARK))
    most_colourful = max(screens, key=lambda screen: len(screen.getcolors(1 << 16) or ()))
    palette = most_colourful.quantize(96)
    first, *rest = (s.quantize(palette=palette, dither=Image.Dither.NONE) for s in screens)
    first.save(folder / "demo.gif", save_all=True, append_images=rest, duration=500, loop=0)


def main() -> None:
    binary, folder = sys.argv[1], Path(sys.argv[2] if sys.argv[2:] else "docs/images")
    for still in STILLS:
        draw_still(binary, still, folder)
    draw_tour(binary, folder)


if __name__ == "__main__":
    main()
