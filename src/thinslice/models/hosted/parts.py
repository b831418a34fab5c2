"""Media and replies in the forms that every provider shares."""

import base64
import io
from typing import Any

from PIL import Image

from thinslice.core.records import Answer, Frames, Prompt, Status

JPEG_QUALITY = 90
REPLY_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {"answer": {"type": "string"}, "reasoning": {"type": "string"}},
    "required": ["answer", "reasoning"],
    "additionalProperties": False,
}


def as_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def jpegs(frames: Frames) -> list[str]:
    encoded = []
    for picture in frames.pixels:
        buffer = io.BytesIO()
        Image.fromarray(picture).save(buffer, "JPEG", quality=JPEG_QUALITY)
        encoded.append(as_base64(buffer.getvalue()))
    return encoded


def in_order(prompt: Prompt, media: list[Any], question: Any) -> list[Any]:
    return [*media, question] if prompt.media_first else [question, *media]


def usage(given: int | None, cached: int | None, output: int | None) -> dict[str, int]:
    """Input tokens include the cached ones, and output tokens the thinking."""
    return {"input_tokens": given or 0, "cached_tokens": cached or 0, "output_tokens": output or 0}


def refusal(prompt: Prompt, reason: str, tokens: dict[str, int] | None = None) -> Answer:
    return Answer(prompt.question_id, status=Status.REFUSED, error=reason, usage=tokens)
