"""What the runner may ask of a model beyond the `Model` protocol, with defaults."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from thinslice.core.errors import InputError
from thinslice.core.records import INPUTS, Answer, Model, Prompt, Stimulus
from thinslice.models.adapters import Adapter


class Backend(ABC):
    name: str
    accepts: frozenset[str]
    clips_in_flight = 1
    destination: str | None = None
    """The host that inputs are sent to, if that is not this machine."""
    adapter: Adapter | None = None
    max_images: int | None = None
    video_file_fps: float | None = None
    """Set, to its default rate, by a back end that takes a video file in place of frames."""

    @abstractmethod
    def answer(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterable[Answer]: ...

    def clips_together(self, inputs: Sequence[str], prompt: Prompt) -> int:
        """How many clips, each with only a question like this, to give to `answer_together`."""
        return 1

    def answer_together(self, clips: Sequence[tuple[Stimulus, Prompt]]) -> Iterable[Answer]:
        for stimulus, prompt in clips:
            yield from self.answer(stimulus, [prompt])

    def identity(self) -> Mapping[str, Any]:
        """What, besides its name, decides the answers. A run resumes only under the same."""
        return {}

    def prepare(self, inputs: Sequence[str] = ()) -> None:  # noqa: B027
        """Do slow set-up. Not called when a run has nothing left to ask."""

    def stop(self) -> None:  # noqa: B027
        """Start no more requests. Called from another thread than `answer`."""

    def close(self) -> None:  # noqa: B027
        """Free what `prepare` took."""

    def media_tokens(self, stimulus: Stimulus) -> int:
        """About how many input tokens the media are billed as."""
        return 0

    def check_inputs(self, inputs: Sequence[str], frames: int | None = None) -> None:
        if "video" in inputs and frames and self.max_images and frames > self.max_images:
            raise InputError(
                f"{self.name} takes {self.max_images} frames at most. Lower --frames, or raise "
                "--max-images if the provider's limit has grown."
            )
        if refused := [name for name in inputs if name not in self.accepts]:
            nearest = [name for name in inputs if name in self.accepts]
            if "audio" in refused and "transcript" in self.accepts - set(nearest):
                nearest.append("transcript")
            raise InputError(
                f"{self.name} cannot take {' or '.join(refused)}. The nearest that it can take "
                f"is: --inputs {','.join(nearest) or 'none'}"
            )


class _UserModel(Backend):
    def __init__(self, model: Model) -> None:
        for member in ("name", "accepts", "answer"):
            if not hasattr(model, member):
                raise InputError(
                    f"{type(model).__name__} has no `{member}`. A model needs `name`, `accepts` "
                    "and `answer(stimulus, prompts)`."
                )
        self._model = model
        self.name, self.accepts = model.name, frozenset(model.accepts)
        self.destination = getattr(model, "destination", None)
        if unknown := self.accepts - set(INPUTS):
            raise InputError(
                f"{self.name} accepts {sorted(unknown)}; `accepts` must be a set drawn from "
                f"{', '.join(INPUTS)}."
            )

    def answer(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterable[Answer]:
        return self._model.answer(stimulus, prompts)


def as_backend(model: Model) -> Backend:
    return model if isinstance(model, Backend) else _UserModel(model)
