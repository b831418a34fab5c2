"""Read a manifest of dyads in FriendBench's layout."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from thinslice.benchmarks import cells
from thinslice.benchmarks.answers import number_or_truth
from thinslice.benchmarks.base import Benchmark
from thinslice.benchmarks.built import SetRecord
from thinslice.benchmarks.friendbench.rules import (
    DEFAULT_CONFIG,
    OPTIONS,
    OTHER_PREFIX,
    PREFIX,
    QUESTION,
    RULES,
)
from thinslice.core.errors import InputError
from thinslice.core.files import located
from thinslice.core.records import Clip, Option, Question, Wording
from thinslice.core.tables import Row, RowFaults, Table, find_table, read_table

COLUMNS = (
    "sample_id", "relationship", "gender_a", "gender_b", "gender_config", "temporal_position",
    "clip_duration", "n_turns", "cell", "eo_prompt_a", "eo_prompt_b", "vendor_id", "session_id",
    "file_id_a", "file_id_b", "clip_start", "clip_end", "audio_path", "video_path", "text_path",
)  # fmt: skip
MEDIA = {"audio": ".wav", "video": ".mp4", "text": ".txt"}


def read(folder: Path, split: str | None = None) -> Benchmark:
    """Read one config, from its own folder or from the snapshot's root."""
    path = _manifest(folder, split)
    config = path.parent.parent if path.parent.name == "data" else path.parent
    if split not in (None, config.name, config.resolve().name):
        raise InputError(f"{folder} is one config's folder, and not {split!r}. Drop --config.")
    record = SetRecord.read(config)
    required = ["sample_id"] if record.is_blind else ["sample_id", "relationship"]
    table = read_table(path, required, COLUMNS[1:])

    questions, clips, faults = [], {}, RowFaults(path)
    rows: dict[str, int] = {}
    for row in table.rows:
        with faults.at(row, row["sample_id"] or "no id"):
            question, clip = _question(row, record), _clip(row, config, path.parent)
            if question.id in rows:
                raise ValueError(f"row {rows[question.id]} has the same sample_id; change one")
            questions.append(question)
            clips[clip.id] = clip
            rows[question.id] = row.number
    return Benchmark(
        rules=replace(RULES, signal=_signal(record)),
        folder=config,
        table=path,
        split=config.resolve().name,
        clips=clips,
        questions=tuple(questions),
        rows=rows,
        faults=tuple(faults.messages),
    )


def config_manifest(folder: Path) -> Path | None:
    """The manifest of a folder that is one config."""
    return find_table(folder / "data", "metadata")


def questions_in_ratings(ratings: Table) -> list[Question]:
    """The dyads whose label the ratings state, or give away through `correct`."""
    options = _options_in(ratings)
    keys = {word: option.key for option in options for word in option.words}
    other_label = {"familiar": "stranger", "stranger": "familiar"}
    labels: dict[str, str] = {}
    for row in ratings.rows:
        label = keys.get(row.label("relationship"), row.label("relationship").removesuffix("s"))
        response = keys.get(row.label("response"), row.label("response").removesuffix("s"))
        was_right = number_or_truth(row, "correct")
        if not label and response in other_label and was_right is not None:
            label = response if was_right else other_label[response]
        if label in other_label and labels.setdefault(row["sample_id"], label) != label:
            raise InputError(
                f"{ratings.path}, row {row.number}: an earlier row gives {row['sample_id']} the "
                "other label. Correct one, or give the answer key with --data."
            )
    return [
        Question(Wording(sample, "", "", options), sample, label, {})
        for sample, label in labels.items()
    ]


def _options_in(ratings: Table) -> tuple[Option, ...]:
    """The usual two. Where the ratings set strangers against, say, friends, those are familiar."""
    familiar, stranger = OPTIONS
    stated = {row.label("relationship") for row in ratings.rows} - {""}
    others = stated - set(stranger.words)
    if len(others) != 1 or others == stated or others == {familiar.key}:
        return OPTIONS
    [label] = others
    return Option(familiar.key, label, (label,)), stranger


def _manifest(folder: Path, config: str | None) -> Path:
    """The manifest under a config's folder, its `data` folder or the snapshot's root."""
    if manifest := config_manifest(folder) or find_table(folder, "metadata"):
        return manifest
    configs = {
        child.name: manifest
        for child in sorted(folder.iterdir())
        if (manifest := config_manifest(child))
    }
    if not configs:
        raise InputError(
            f"{folder} has no data/metadata.csv. Point --data at FriendBench's snapshot or at "
            "one config's folder."
        )
    name = config or (next(iter(configs)) if len(configs) == 1 else DEFAULT_CONFIG)
    if name not in configs:
        raise InputError(
            f"{folder} has no config {name!r}. Choose with --config from {', '.join(configs)}."
        )
    return configs[name]


def _signal(record: SetRecord) -> str | None:
    """The label that is a hit for d′. Of a set's own two, the first that is not strangers."""
    if len(record.labels) != 2 or RULES.signal in record.labels:
        return RULES.signal
    return next((key for key in record.labels if key.removesuffix("s") != "stranger"), None)


def shown_order(sample: str, options: Sequence[Option]) -> list[Option]:
    """The options in an order that depends on the dyad's id alone."""
    # A liking for the letter A would otherwise be measured as a lean towards one label.
    return random.Random(sample).sample(options, len(options))


def _question(row: Row, record: SetRecord) -> Question:
    sample = cells.file_name(row, "sample_id")
    options = [Option(key, text, (text.casefold(),)) for key, text in record.labels.items()]
    options = options or list(OPTIONS)
    keys = [option.key for option in options]
    label = row.label("relationship")
    if label not in keys:
        label = label.removesuffix("s")
    if label not in keys and not record.is_blind:
        raise ValueError(f"relationship is {row['relationship']!r}; use {' or '.join(keys)}")
    shown = shown_order(sample, options)
    prefix = OTHER_PREFIX if record.other_prompts else PREFIX
    prompts = {row.nullable("eo_prompt_a"), row.nullable("eo_prompt_b")} - {""}
    return Question(
        wording=Wording(sample, prefix, record.question or QUESTION, tuple(shown)),
        clip_id=sample,
        reference=None if record.is_blind else label,
        tags={
            "relationship": label,
            "gender_config": row.label("gender_config").removesuffix("_gender"),
            "temporal_position": row.label("temporal_position"),
            "cell": row.nullable("cell"),
            "site": row.nullable("vendor_id"),
            "duration": _number(row, "clip_duration"),
            "turns": _number(row, "n_turns"),
            "prompt": " / ".join(sorted(prompts)),
        },
    )


def _number(row: Row, column: str) -> str:
    value = row.decimal(column)
    return "" if value is None else repr(value)


def _clip(row: Row, config: Path, data: Path) -> Clip:
    """The dyad's files. The manifest's paths may be written with or without `data/`."""
    sample, paths = row["sample_id"], {}
    for kind, suffix in MEDIA.items():
        stated = row.nullable(f"{kind}_path") or f"{kind}/{sample}{suffix}"
        relative = cells.inner_path(f"{kind}_path", stated)
        places = [located(data / relative), located(config / relative)]
        if relative.parts[:1] == ("data",):
            places.reverse()
        paths[kind] = next((place for place in places if place.exists()), places[0])
    return Clip(sample, sample, paths["video"], sound=paths["audio"], transcript=paths["text"])
