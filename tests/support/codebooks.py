"""A small codebook with its recordings, and a model that codes by rule."""

import shutil
from pathlib import Path

from support.data import Scripted

TOP = 'title = "Free play"\nvideos = "visits/*.mp4"\nwindow = 2\n'
QUESTIONS = """
[[questions]]
id = "attention"
text = "What do the two attend to?"
options = { "each other" = "They look at one another.", toy = "", neither = "" }

[[questions]]
id = "warmth"
text = "How warm is the adult?"
scale = { from = 1, to = 5, low = "cold", high = "warm", anchors = { 3 = "neutral" } }
"""
NOTES = '[[questions]]\nid = "notes"\ntext = "What happens?"\n'


def make_recording(ffmpeg, path: Path) -> Path:
    """5.4 s of pictures and sound: three windows of 2 s, the last of them short."""
    pictures, sound = "testsrc=d=5.4:s=64x48:r=5", "sine=d=5.4"
    ffmpeg("-f", "lavfi", "-i", pictures, "-f", "lavfi", "-i", sound, "-pix_fmt", "yuv420p", path)
    return path


def write_codebook(folder: Path, recording: Path, top=TOP, questions=QUESTIONS, files=None) -> Path:
    """Write codebook.toml, and copy the recording to each of `files` that is not there yet."""
    for name in ("visits/v1.mp4", "visits/v2.mp4") if files is None else files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not (folder / name).exists():
            shutil.copy(recording, folder / name)
    (folder / "codebook.toml").write_text(top + questions)
    return folder / "codebook.toml"


def coder(category="A", rating="4"):
    """A model that gives one reply to every category, and one to every scale."""
    return Scripted(lambda prompt: rating if prompt.scale else category)
