"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Bench = Annotated[str, Argument(metavar="BENCH", help="nest or friendbench.")]
Data = Annotated[Path | None, Option(metavar="DIR", help="The data folder. [default: data/BENCH]")]
Split = Annotated[
    str | None,
    Option("--split", "--config", metavar="NAME", help="A NEST split or a FriendBench config."),
]
SkipBadRows = Annotated[
    bool, Option("--skip-bad-rows", help="Leave out rows that cannot be read, and say so.")
]
Key = Annotated[Path | None, Option(metavar="FILE", help="A blind set's private key.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Frames = Annotated[
    int | None, Option(metavar="K", help="Evenly spaced frames, both ends included. [default: 8]")
]
Fps = Annotated[float | None, Option(help="Sample frames at this rate instead.")]
MaxSize = Annotated[
    int | None, Option(metavar="PIXELS", help="Shrink frames to this longest side.")
]
Clock = Annotated[
    str | None,
    Option(
        metavar="card|paper", help="Frame numbers as the card or the official extractor has them."
    ),
]
DecodeTimeout = Annotated[
    float | None, Option(metavar="SECONDS", help="Give up on reading a clip after this long.")
]
Inputs = Annotated[
    str | None, Option(metavar="LIST", help="none, or any of video, audio, transcript.")
]
Protocol = Annotated[str, Option(metavar="fast|paper", help="Wording and decoding.")]
Template = Annotated[Path | None, Option(metavar="FILE", help="Your own wording.")]
AllowOverlap = Annotated[
    bool, Option("--allow-overlap", help="Evaluate an adapter on videos that it trained on.")
]
Limit = Annotated[int | None, Option(metavar="N", help="Only the first N questions.")]
Retries = Annotated[int, Option(min=0, metavar="N", help="After a failure that may pass.")]
Device = Annotated[str, Option(help="For local models: auto, cpu, mps, cuda or cuda:N.")]
Dtype = Annotated[str, Option(help="For local models: auto, float32, bfloat16, float16 or int8.")]


def listed(values: list[str] | None) -> list[str]:
    """An option that may be repeated, or given as a comma list."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]
