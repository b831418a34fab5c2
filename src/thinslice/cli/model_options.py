"""The options that choose and tune a model, for every command that takes one."""

import functools
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol

from typer import Option

import thinslice
from thinslice.cli import options
from thinslice.cli.option_groups import with_options
from thinslice.core.errors import InputError

if TYPE_CHECKING:
    from thinslice.models import Backend


class Loader(Protocol):
    """Loads a SPEC with the command's options."""

    @property
    def keywords(self) -> dict[str, Any]: ...

    def __call__(self, spec: str, /) -> "Backend": ...


Spec = Option(
    metavar="SPEC",
    help="hf:REPO_OR_FOLDER, openai:NAME, anthropic:NAME, gemini:NAME or baseline:random.",
)
AllowUpload = Annotated[
    bool, Option("--allow-upload", help="Let media or transcripts go to another machine.")
]


def _loader(
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    plain: Annotated[
        bool, Option("--plain", help="Ask a local model one question at a time.")
    ] = False,
    adapter: Annotated[
        Path | None, Option(metavar="DIR", help="A LoRA adapter. Its base is the default model.")
    ] = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="The API's address.")] = None,
    concurrency: Annotated[int, Option(metavar="N", help="Requests in flight.")] = 8,
    clips_in_flight: Annotated[
        int | None, Option(metavar="N", help="[default: as many as requests]")
    ] = None,
    retries: options.Retries = 5,
    timeout: Annotated[float, Option(metavar="SECONDS", help="For one request.")] = 120,
    reasoning_effort: Annotated[str | None, Option(help="In the provider's terms.")] = None,
    thinking_tokens: Annotated[
        int | None, Option(min=0, metavar="N", help="Added to a reply's budget.")
    ] = None,
    extra_body: Annotated[str, Option(metavar="JSON", help="Merged into each request.")] = "{}",
    max_images: Annotated[int | None, Option(min=1, help="The provider's limit.")] = None,
    max_request_mb: Annotated[float | None, Option(min=0, help="The provider's limit.")] = None,
) -> Loader:
    chosen = dict(locals())
    try:
        chosen["extra_body"] = {**json.loads(extra_body)}
    except (ValueError, TypeError):
        raise InputError('--extra-body must be a JSON object, such as {"top_k": 20}.') from None
    return functools.partial(thinslice.load_model, **chosen)


with_model_options = with_options(_loader)
"""Gives a command these options, as its first argument: a function that loads a SPEC."""
