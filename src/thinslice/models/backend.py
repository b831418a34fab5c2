"""What the runner may ask of a model beyond the `Model` protocol, with defaults."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from thinslice.core.errors import InputError
from thinslice.core.records import Answer, Model, Prompt, Stimulus
from thinslice.models.adapters import Adapter
from thinslice.models.passes import LeftOut, Pass


class Backend(ABC):
    """A model with every optional member filled in.

    A user's model may have the members that docs/extending.md lists, whether or not it inherits
    from this class.
    """

    name: str
    """What runs and reports call the model."""
    accepts: frozenset[str]
    """Which of `video`, `audio` and `transcript` it takes."""
    clips_in_flight: int = 1
    """How many threads may call `answer` at once."""
    destination: str | None = None
    """The host that inputs are sent to, if that is not this machine."""
    adapter: Adapter | None = None
    """The LoRA adapter that it runs with, whose training videos a run must not test on."""
    max_images: int | None = None
    """The most frames that it takes of one clip; `None` for no limit."""
    video_file_fps: float | None = None
    """The default frame rate of a model that takes a video file; `None` if it takes frames."""
    looks_only_at_rate: bool = False
    """Whether such a model sees nothing between looks, so that its file can do without that."""
    scales_by_area: bool = False
    """Whether a frame's tokens grow with its area, as in Qwen-VL, so that a protocol may cap it."""
    token_side: int = 1
    """The side, in pixels, of the square that such a model makes one token of; 1 if unknown."""
    max_temperature: float = math.inf
    """The highest temperature that it samples at."""
    is_billed: bool = False
    """Whether its answers may cost money, so that `--max-cost` must hold them back."""
    bills_its_requests: bool = False
    """Whether it charges each request to its meter itself. If not, each answer is one request."""
    takes_frames_as_video: bool = True
    """Whether it can honour `--send-video`. A provider that takes only images cannot."""
    is_free_to_time: bool = False
    """Whether a dry run may time it on a few clips, as that sends and costs nothing."""

    @abstractmethod
    def answer(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterable[Answer]:
        """Give one answer for each of a clip's prompts, in any order."""

    def clips_together(self, inputs: Sequence[str], prompt: Prompt) -> int:
        """How many clips, each with only a question like this, to give to `answer_together`."""
        return 1

    def answer_together(self, clips: Sequence[tuple[Stimulus, Prompt]]) -> Iterable[Answer]:
        """Answer a batch of clips that have one question each, in any order."""
        for stimulus, prompt in clips:
            yield from self.answer(stimulus, [prompt])

    def identity(self) -> Mapping[str, Any]:
        """What, besides its name, decides the answers. A run resumes only under the same."""
        return {}

    def reasoning_identity(self) -> Mapping[str, Any]:
        """What joins or replaces the parts of `identity` in a run with `--reply reasoned`."""
        return {}

    def served_model(self) -> str | None:
        """Ask the server what stands behind the name. A run resumes only with the same."""
        return None

    def is_same_model(self, version: str, other: str) -> bool:
        """Whether two `model_version`s are of one model, so that a run may resume across them."""
        return True

    def prepare(self, inputs: Sequence[str] = ()) -> None:  # noqa: B027
        """Do slow set-up. Not called when a run has nothing left to ask."""

    def begin_pass(self, current: Pass) -> None:  # noqa: B027
        """Tell its cache of encodings which pass the next clips belong to. Follows `prepare`."""

    def left_out(self, current: Pass) -> Sequence[LeftOut]:
        """The encodings of this pass for which its cache had no room."""
        return ()

    def without_caches(self) -> contextlib.AbstractContextManager[None]:
        """A context in which a clip takes as long as it does the first time, for timing."""
        return contextlib.nullcontext()

    def stop(self) -> None:  # noqa: B027
        """Start no more requests. Called from another thread than `answer`."""

    def close(self) -> None:  # noqa: B027
        """Free what `prepare` took."""

    def media_tokens(self, stimulus: Stimulus) -> int:
        """About how many input tokens the media are billed as."""
        return 0

    def max_sound_seconds(self) -> float | None:
        """The longest sound that it hears whole; `None` for no limit."""
        return None

    def thinking_room(self, prompt: Prompt) -> int:
        """The tokens that it may write beyond a prompt's `max_tokens`, for its thinking."""
        return 0

    def check_reasoning(self, max_tokens: int, frames: int | None) -> None:  # noqa: B027
        """Refuse `--reply reasoned` if it cannot reason at this length beside this many frames."""

    def reply_limit(self, prompt: Prompt) -> int:
        """The most output tokens that a prompt may be billed for."""
        return prompt.max_tokens + self.thinking_room(prompt)

    def check_inputs(self, inputs: Sequence[str], frames: int | None = None) -> None:
        """Refuse inputs or a frame count that the model cannot take, and say what it can."""
        if "video" in inputs and frames and self.max_images and frames > self.max_images:
            raise InputError(
                f"{self.name} takes {self.max_images} frames at most. Lower --frames, or raise "
                "--max-images if the provider's limit has grown."
            )
        refused = [name for name in inputs if name not in self.accepts]
        if not refused:
            return
        nearest = [name for name in inputs if name in self.accepts]
        if "audio" in refused and "transcript" in self.accepts and "transcript" not in nearest:
            nearest.append("transcript")
        raise InputError(
            f"{self.name} cannot take {' or '.join(refused)}. The nearest that it can take "
            f"is: --inputs {','.join(nearest) or 'none'}"
        )


def as_backend(model: Model) -> Backend:
    """Give one of thinslice's own models as it is, and any other wrapped in checks."""
    if isinstance(model, Backend) and type(model).__module__.startswith("thinslice."):
        return model
    from thinslice.models.user.wrapper import UserModel  # It is itself a `Backend`.

    return UserModel(model)
