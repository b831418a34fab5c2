"""Everything that can change an answer."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from thinslice.benchmarks.base import Draw
from thinslice.core.secrets import without_secrets
from thinslice.runs.store import samples

# Each answer carries hashes of its own prompt and media, so these may change within a run.
MAY_CHANGE = frozenset({"data_hash", "data_revision", "code_version", "filters"})
# An adapter is known by its content, wherever it lies.
MAY_CHANGE |= {"adapter_name", "seen_in_training"}
# These decide no answer. A run keeps them so that its score can give its cost.
PRICES = ("price_input", "price_output", "price_cached")
MONEY = frozenset({"max_cost", *PRICES})
MAY_CHANGE |= MONEY
# An import's `order`, if the user said that its letters are those which thinslice shows.
STATED_AS_SHOWN = "stated as shown"
# The setting of a run whose model was fitted to labels: what it learnt from, as a phrase.
TRAINED_ON = "trained_on"
# The fields that a model's `identity` fills.
IDENTITY = (
    "revision", "dtype", "adapter", "server", "model_settings", "thinking_tokens",
    "takes_temperature",
)  # fmt: skip
# The keys of run.json that say where the data lay and what it was, and so are no part of this.
HEADER = frozenset(
    {"format_version", "data_folder", "data_table", "set_file", "unavailable", "rules"}
)


@dataclass(frozen=True, slots=True, kw_only=True)
class RunSpec:
    """What a run was made of. Two runs with equal specifications give the same answers."""

    benchmark: str
    """The name in the benchmark's rules."""
    split: str | None
    """Its split or config."""
    filters: dict[str, Any] = field(default_factory=dict)
    """How the questions were last selected."""
    data_hash: str
    """A hash of the table of questions."""
    data_revision: str | None = None
    """The Hub commit that the data was fetched at."""
    code_version: str
    """The version of thinslice that last wrote the run."""
    model: str
    """The model's name."""
    revision: str | None = None
    """The commit or hash of its weights."""
    dtype: str | None = None
    """Its number format."""
    adapter: str | None = None
    """A hash of its adapter's content."""
    adapter_name: str | None = None
    """The name of the adapter's folder."""
    seen_in_training: list[str] | None = None
    """The table's sources that the adapter was trained on; `None` where that is unknown."""
    server: str | None = None
    """The host that served it."""
    served_model: str | None = None
    """What that server listed as the model behind the name, if it did."""
    model_settings: dict[str, Any] = field(default_factory=dict)
    """Whatever else the model says that its answers depend on."""
    thinking_tokens: int | None = None
    """Tokens added to each reply's budget."""
    takes_temperature: bool = True
    """Whether `temperature` applied. Some providers set their own."""
    inputs: list[str]
    """Which of video, audio and transcript were given."""
    frames: int | None
    """How many frames each clip showed, if a fixed number."""
    fps: float | None
    """Frames shown for each second, if not."""
    max_size: int | None
    """The longest side of a frame; `None` for the source's."""
    clock: str | None
    """How frame numbers were read."""
    shuffled_frames: bool = False
    """Whether the frames were shown out of order."""
    other_clip: bool = False
    """Whether each question was shown another clip."""
    transcriber: str | None = None
    """The Whisper model behind the transcripts; `None` for the data's own."""
    protocol: str
    """The protocol's name."""
    template: str
    """The text of the prompts' template."""
    system: str | None
    """The system message."""
    temperature: float
    """The temperature that replies were sampled at."""
    max_tokens: int
    """The longest reply allowed."""
    seed: int
    """The seed of sampled replies and controls."""
    imported: dict[str, Any] | None = None
    """For a run made from another tool's results: `tool`, `file`, `order` and `unknown`."""
    other_settings: dict[str, Any] = field(default_factory=dict)
    """Each setting that has no field above, where it is not at its default."""

    @classmethod
    def has_field(cls, name: str) -> bool:
        """Whether a key of run.json is one of the fields, and so is always written."""
        return name in cls.__dataclass_fields__

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The specification in the content of a run.json."""
        named = {key: value for key, value in stored.items() if cls.has_field(key)}
        others = {key: stored[key] for key in stored if key not in named and key not in HEADER}
        # As they will be once stored, so that a tuple or a path equals itself on resuming.
        others = json.loads(json.dumps(others, default=os.fspath))
        return cls(**{"other_settings": others, **named})

    def to_json(self) -> dict[str, Any]:
        """The specification as run.json has it, with every setting at the top level."""
        stored = asdict(self)
        others: dict[str, Any] = stored.pop("other_settings")
        return stored | others

    def knows(self, name: str) -> bool:
        """Whether a field holds a fact. In an imported run, many only fill their place."""
        return self.imported is None or name not in self.imported["unknown"]

    def differences(self, other: Self) -> dict[str, tuple[Any, Any]]:
        """This value and the other's, for each key at which they differ."""
        mine, theirs = self.to_json(), other.to_json()
        pairs = {key: (mine.get(key), theirs.get(key)) for key in mine | theirs}
        return {key: (one, two) for key, (one, two) in pairs.items() if one != two}

    def conflicts(self, other: Self) -> dict[str, tuple[Any, Any]]:
        """The differences that make `other` another run."""
        allowed = {*MAY_CHANGE, *samples.KEYS}  # A sample has rules of its own.
        if self.data_hash == other.data_hash:
            allowed.add("split")  # A split may be named after its folder.
        if (self.thinking_tokens or 0) < (other.thinking_tokens or 0):
            allowed.add("thinking_tokens")  # So that replies which it cut off can be asked again.
        if None in (self.served_model, other.served_model):
            allowed.add("served_model")
        if self.server and without_secrets(self.model_settings) == other.model_settings:
            allowed.add("model_settings")  # The first release stored some kinds of secret.
        if self.server and self.takes_temperature:
            allowed.add("takes_temperature")  # The first release sent one to more models.
        refused = {key: pair for key, pair in self.differences(other).items() if key not in allowed}
        return refused | samples.sample_conflicts(self.to_json(), other.to_json())

    @property
    def uses_keyframe(self) -> bool:
        """Whether its frames were taken around the keyframes, which its media hashes then cover."""
        return "around_keyframe" in self.other_settings

    @property
    def draw(self) -> Draw | None:
        """What its sample holds of the set; `None` if it asks all the selected questions."""
        stored = self.other_settings.get(samples.DRAW)
        return Draw(**stored) if stored else None

    @property
    def knows_shown_order(self) -> bool:
        """Whether the model is known to have seen the options in the order that the run stores."""
        return self.knows("option_order") or (self.imported or {}).get("order") == STATED_AS_SHOWN

    @property
    def orders(self) -> int:
        """In how many orders of its options a multiple-choice question is asked, at most."""
        return int(self.other_settings.get("orders", 1))

    @property
    def has_identity(self) -> bool:
        """Whether it says more of the model than its name."""
        identifying = (part for part in fields(self) if part.name in IDENTITY)
        return any(getattr(self, part.name) not in (part.default, {}) for part in identifying)


def identity_fields(identity: Mapping[str, Any]) -> dict[str, Any]:
    """A model's identity as fields of a `RunSpec`. Keys of its own go into `model_settings`."""
    named = {key: value for key, value in identity.items() if key in IDENTITY}
    others = {key: value for key, value in identity.items() if key not in IDENTITY}
    return named | {"model_settings": {**named.get("model_settings", {}), **others}}


def show_value(value: object) -> str:
    """A field's value, short enough for one line."""
    if isinstance(value, list):
        return ",".join(map(str, value)) or "none"
    text = "none" if value is None else str(value)
    return text if len(text) <= 90 and "\n" not in text else f"{text[:60]!r}..."
