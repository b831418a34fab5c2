"""The `hf:` back end."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from thinslice.core.console import log
from thinslice.core.errors import InputError, ThinsliceError
from thinslice.core.records import Answer, Prompt, Stimulus
from thinslice.models.adapters import Adapter
from thinslice.models.backend import Backend
from thinslice.models.hf import int8, limits, lora, stacked
from thinslice.models.hf.architecture import architecture_of, token_side
from thinslice.models.hf.chat import Chat
from thinslice.models.hf.checkpoint import Checkpoint
from thinslice.models.hf.defaults import default_model
from thinslice.models.hf.encodings import encoded
from thinslice.models.hf.families import family_of
from thinslice.models.hf.hardware import (
    DTYPES,
    TOO_LARGE_MESSAGE,
    choose_device,
    choose_dtype,
    is_out_of_memory,
    release_memory,
)
from thinslice.models.hf.layers import can_stack
from thinslice.models.hf.memory import keep_freed_memory, place
from thinslice.models.hf.network import Network, Reply
from thinslice.models.hf.prefixes import Prefixes
from thinslice.models.hf.ratings import answers_with_ratings, is_read_in_steps
from thinslice.models.hf.reading import answer_from
from thinslice.models.hf.strategy import STRATEGIES, choose_strategy
from thinslice.models.options import ModelOptions
from thinslice.models.passes import LeftOut, Pass

TEXT_BATCH = 8


class _InputKind(NamedTuple):
    """What may decide whether an architecture can share a prefix."""

    has_frames: bool
    has_sound: bool
    media_first: bool


class LocalModel(Backend):
    """A transformers model on this machine. Its weights are loaded only when first needed."""

    is_free_to_time = True

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.device = choose_device(options.device)
        self.dtype = choose_dtype(options.dtype, self.device)
        self.adapter = Adapter.open(options.adapter) if options.adapter else None
        if name == "default" and not self.adapter:
            name = default_model(self.device, DTYPES[self.dtype])
        if self.adapter:
            self.checkpoint = lora.find_base(name, self.adapter)
        else:
            self.checkpoint = Checkpoint.find(name)
        self.name = f"hf:{self.checkpoint.source}"
        self.strategy = "plain" if options.plain else None
        """A key of `STRATEGIES` to answer by; `None` chooses for each kind of input."""
        self.chosen: dict[_InputKind, str] = {}
        """The strategy that was chosen for each kind of input met so far."""
        config = self.checkpoint.config()
        # An omni model's thinker is the part that writes. The rest only makes speech.
        self._config = getattr(config, "thinker_config", config)
        self._architecture = architecture_of(name, self._config)
        self.checkpoint.check_packages(self._architecture.model_class, self._config)
        self.accepts = frozenset({*self._architecture.senses, "transcript"})
        if side := token_side(self._config):
            self.scales_by_area, self.token_side = True, side
        self._thinking_tokens = options.thinking_tokens
        _warn_of_hosted_options(self.name, options)

    def identity(self) -> Mapping[str, Any]:
        """What decides its answers besides its name: revision, format, adapter and thinking."""
        identity: dict[str, Any] = {"revision": self.checkpoint.revision, "dtype": self.dtype}
        if self.adapter:
            identity["adapter"] = self.adapter.content_hash
        if thinking := self.chat.thinking:
            # A run may go on with a larger budget, but not from answers given without thinking.
            identity |= {"thinking_tokens": thinking.max_tokens, "thinks": thinking.max_tokens > 0}
        return identity

    def reasoning_identity(self) -> Mapping[str, Any]:
        """The budget of the block that a reasoned run thinks in, or what is added to its reply."""
        if block := self.chat.asked_thinking:
            return {"thinking_tokens": block.max_tokens, "thinks": block.max_tokens > 0}
        return {"thinking_tokens": self._thinking_tokens} if self._thinking_tokens else {}

    def thinking_room(self, prompt: Prompt) -> int:
        """Its block's budget, or what `--thinking-tokens` adds to reasoning outside a block."""
        thinking = self.chat.thinking_before(prompt)
        if thinking is None:
            return 0
        return thinking.max_tokens if thinking.is_block else thinking.max_tokens - prompt.max_tokens

    def check_reasoning(self, max_tokens: int, frames: int | None) -> None:
        """Refuse a model that cannot be made to reason, and a budget that its context lacks."""
        if self._config.is_encoder_decoder:
            raise InputError(
                f"{self.name} is an encoder-decoder, whose reasoning thinslice cannot begin for "
                "it. Use --reply letter."
            )
        chat = self.chat
        if chat.has_thinking_switch and not chat.asked_thinking and self._thinking_tokens != 0:
            raise InputError(
                f"{self.name} has a switch for thinking, but thinslice does not know the tags of "
                "its block. Give --thinking-tokens 0 to have it reason with the switch off."
            )
        prompt = Prompt("", "", reply="reasoned", max_tokens=max_tokens, thinks=True)
        budget = max_tokens + self.thinking_room(prompt)
        frames = frames if "video" in self.accepts else None
        limits.require_room_to_reason(self.name, chat, self._config, budget, frames)

    @functools.cached_property
    def chat(self) -> Chat:
        """The processor and its template, which are small and are loaded before the weights."""
        processor = self.checkpoint.load(self._architecture.processor_class)
        if not processor.chat_template:
            raise InputError(
                f"{self.name} has no chat template. Use its instruction-tuned version."
            )
        if mend := family_of(self._config).mend_processor:
            mend(processor)
        # `train` teaches a model to reply after an empty block.
        is_trained_direct = bool(self.adapter and self.adapter.record)
        return Chat(processor, self._thinking_tokens, is_trained_direct=is_trained_direct)

    @functools.cached_property
    def max_images(self) -> int | None:  # type: ignore[override]
        """The most frames that fit in its context, even at their smallest; `None` if unknown."""
        return limits.most_frames(self.chat, self._config) if "video" in self.accepts else None

    def max_sound_seconds(self) -> float | None:
        """The length of its processor's window, beyond which sound would be cut."""
        return self.chat.media.max_sound_seconds

    def check_inputs(self, inputs: Sequence[str], frames: int | None = None) -> None:
        """Refuse inputs that it lacks or its template drops, and more frames than it holds."""
        super().check_inputs(inputs)
        self.chat.check_template(inputs)
        if "video" in inputs and frames and self.max_images and frames > self.max_images:
            raise InputError(
                f"{self.name} has room for {self.max_images} frames at most, beside a question "
                f"and its reply. Give --frames {self.max_images} or fewer."
            )

    @functools.cached_property
    def network(self) -> Network:
        """The weights, loaded on first use and kept until `close`."""
        chat, model_class = self.chat, self._architecture.model_class
        log.info(f"Loading {self.name} on {self.device} in {self.dtype}")
        dtype = DTYPES[self.dtype]
        where = place(model_class, self._config, dtype, self.device)
        module = self.checkpoint.weights(model_class, config=self._config, dtype=dtype, **where)
        if self.device.type == "cpu":
            keep_freed_memory()
        revision = encoder_revision = self.checkpoint.revision  # They key the caches.
        if self.adapter:
            module, reaches_encoders = lora.with_adapter(module, self.adapter)
            revision += f" {self.adapter.content_hash}"
            if reaches_encoders:
                encoder_revision = revision
        if self.dtype == "int8":
            int8.quantise_vision(module)
            encoder_revision += f" {int8.METHOD}"
        prefixes = Prefixes(module, revision) if self.device.type == "cpu" else None
        return Network(module, chat, encoder_revision, prefixes)

    def prepare(self, inputs: Sequence[str] = ()) -> None:
        """Refuse inputs that its chat template would drop, and then load the weights."""
        self.chat.check_template(inputs)
        _ = self.network

    def begin_pass(self, current: Pass) -> None:
        """Tell its caches which pass the next clips belong to."""
        if network := vars(self).get("network"):  # A run with nothing to ask loads no weights.
            network.encodings.store.begin_pass(current)
            if network.prefixes:
                network.prefixes.store.begin_pass(current)

    def left_out(self, current: Pass) -> Sequence[LeftOut]:
        """The encodings of this pass for which its cache had no room."""
        network = vars(self).get("network")
        return network.encodings.store.left_out(current) if network else ()

    @contextlib.contextmanager
    def without_caches(self) -> Iterator[None]:
        """A context in which every clip is read anew, and nothing is kept of it."""
        network = self.network
        with contextlib.ExitStack() as stack:
            stack.enter_context(network.encodings.store.set_aside())
            if network.prefixes:
                stack.enter_context(network.prefixes.store.set_aside())
            yield

    def close(self) -> None:
        """Drop the weights and free their memory. Another question would load them again."""
        vars(self).pop("network", None)
        release_memory(self.device)

    def answer(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterator[Answer]:
        """Answer one clip's questions, reading its media once where the architecture allows."""
        ask = functools.partial(self.replies, stimulus)
        return answers_with_ratings(self.network, prompts, ask)

    def clips_together(self, inputs: Sequence[str], prompt: Prompt) -> int:
        """How many clips with one such question each are best asked at once.

        A clip's frames or sound already make a full batch to read, but not to generate from.
        """
        if self.strategy == "plain" or is_read_in_steps(self.chat, prompt):
            return 1
        if self.chat.generates(prompt):
            return stacked.STACKED_BATCH
        return 1 if {"video", "audio"} & set(inputs) else TEXT_BATCH

    def answer_together(self, clips: Sequence[tuple[Stimulus, Prompt]]) -> Iterator[Answer]:
        """Answer one question about each of several clips, as one batch where that is faster."""
        if any(is_read_in_steps(self.chat, prompt) for _, prompt in clips):
            return iter(super().answer_together(clips))
        return map(self._answer, self.replies_together(clips))

    @torch.inference_mode()
    def replies(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterator[Reply]:
        """The logits and tokens behind `answer`."""
        strategy = STRATEGIES[self._strategy_for(stimulus, prompts)]
        yield from self._within_memory(functools.partial(strategy, self.network, stimulus), prompts)

    @torch.inference_mode()
    def replies_together(self, clips: Sequence[tuple[Stimulus, Prompt]]) -> Iterator[Reply]:
        """The logits and tokens behind `answer_together`.

        The clips must be alike in their inputs and in the kind of reply.
        """
        prompts = [prompt for _, prompt in clips]
        first, _ = clips[0]
        strategy = self._strategy_for(first, prompts[:1])
        has_media = first.frames is not None or first.sound is not None
        if strategy != "plain" and self.chat.generates(prompts[0]) and can_stack(self.network):
            yield from self._stacked_replies(clips)
        elif strategy != "plain" and not has_media:
            # Side by side and not packed: transcripts share little, and attention is quadratic.
            forked = functools.partial(STRATEGIES["forked"], self.network, Stimulus())
            yield from self._within_memory(forked, prompts)
        else:
            for stimulus, prompt in clips:
                yield from self.replies(stimulus, [prompt])

    def _stacked_replies(self, clips: Sequence[tuple[Stimulus, Prompt]]) -> Iterator[Reply]:
        """Read each clip alone, and then generate their replies as one batch."""
        network = self.network
        sequences = {}
        for stimulus, prompt in clips:
            inputs = network.chat.inputs(stimulus, prompt)
            sequences[prompt.question_id] = encoded(inputs, network.encodings.of(inputs))

        def ask(prompts: Sequence[Prompt]) -> Iterator[Reply]:
            waiting = [sequences[prompt.question_id] for prompt in prompts]
            return stacked.replies(network, prompts, waiting)

        yield from self._within_memory(ask, [prompt for _, prompt in clips])

    def _strategy_for(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> str:
        if self.strategy:
            return self.strategy
        kind = _InputKind(
            has_frames=stimulus.frames is not None,
            has_sound=stimulus.sound is not None,
            media_first=prompts[0].media_first,
        )
        if kind not in self.chosen:
            with self.chat.without_thinking():  # The paths are compared on a token or two.
                self.chosen[kind] = choose_strategy(self.network, stimulus, prompts)
        return self.chosen[kind]

    def _within_memory(
        self, ask: Callable[[Sequence[Prompt]], Iterator[Reply]], prompts: Sequence[Prompt]
    ) -> Iterator[Reply]:
        """Ask every prompt. If memory runs out, ask the rest in batches half as large."""
        network = self.network
        usual_limit = network.batch_limit
        waiting = list(prompts)
        while waiting:
            tried = min(len(waiting), network.batch_limit)
            try:
                for reply in ask(tuple(waiting)):
                    waiting.remove(reply.prompt)
                    yield reply
                return
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
            release_memory(self.device)  # Outside the handler, whose traceback holds the tensors.
            if tried == 1:
                network.batch_limit = usual_limit  # The clip is too large, and not the batch.
                raise ThinsliceError(TOO_LARGE_MESSAGE)
            network.batch_limit = tried // 2
            log.warning(f"Memory ran out, so questions now go {tried // 2} at a time.")

    def _answer(self, reply: Reply) -> Answer:
        return answer_from(self.network, reply)


def _warn_of_hosted_options(name: str, options: ModelOptions) -> None:
    """Warn of options that do nothing here. Refusing them would break commands that worked."""
    if options.reasoning_effort is not None:
        log.warning(
            f"--reasoning-effort does nothing for {name}. To have it think, give --reply reasoned, "
            "with --thinking-tokens as the budget."
        )
    if options.extra_body:
        log.warning(f"--extra-body does nothing for {name}, which gets no requests.")
