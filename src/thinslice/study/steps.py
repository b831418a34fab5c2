"""A rater's steps: planning them, showing one, and checking its answer."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from thinslice.core.records import Question
from thinslice.study import wording
from thinslice.study.materials import PRACTICE, Materials, Shown, beep_seconds
from thinslice.study.settings import StudySettings

SOUND_TRIES = 3
MAX_MILLISECONDS = 86_400_000


@dataclass(frozen=True, slots=True)
class Step:
    kind: str
    """`instructions`, `sound`, `practice`, `ready`, `trial`, `attention` or `form`."""
    item: str | None = None
    plan: Mapping[str, Any] = field(default_factory=dict)
    """What was drawn for this rater. It stays on the server."""


@dataclass(frozen=True, slots=True)
class Script:
    """All that depends on the modality."""

    materials: Materials
    settings: StudySettings
    modality: str

    def steps(self, block: Sequence[Question], rng: random.Random) -> Iterator[Step]:
        yield Step("instructions", plan={"count": len(block)})
        for attempt in range(SOUND_TRIES * self.materials.has_sound(self.modality)):
            yield Step("sound", plan={"right": rng.randrange(len(wording.BEEPS)), "try": attempt})
        yield Step("practice")
        yield Step("ready")
        # Where every trial has the same options, they keep one order, drawn for each rater.
        keys = sorted(option.key for option in block[0].wording.options)
        fixed = rng.sample(keys, len(keys)) if self.materials.benchmark.rules.arms else None
        checks = self.settings.attention_checks
        places = [round(n * len(block) / (checks + 1)) for n in range(1, checks + 1)]
        for number, question in enumerate(block):
            order = fixed or [option.key for option in question.wording.options]
            yield Step("trial", question.id, {"order": order, "place": [number + 1, len(block)]})
            for _ in range(sum(max(1, place) == number + 1 for place in places)):
                yield Step("attention", plan={"right": rng.randrange(len(wording.CHECK_WORDS))})
        for name in self._forms:
            yield Step("form", plan={"name": name})

    @property
    def _forms(self) -> dict[str, wording.Form]:
        return wording.forms(self.settings, self.modality, self.materials.has_sound(self.modality))

    def _shown(self, step: Step) -> Shown:
        return self.materials.shown[self.modality][step.item or PRACTICE]

    def _options(self, step: Step) -> dict[str, str]:
        """Texts by key, in the order shown."""
        if step.kind == "sound":
            return {str(count): f"{count} beep{'s' * (count > 1)}" for count in wording.BEEPS}
        if step.kind == "attention":
            return {word: word for word in wording.CHECK_WORDS}
        own = {option.key: option.text for option in self._shown(step).wording.options}
        return {key: own[key] for key in step.plan.get("order", own)}

    def file(self, step: Step) -> Path | None:
        if step.kind == "sound":
            return self.materials.beeps[wording.BEEPS[step.plan["right"]]]
        return self._shown(step).file if step.kind in ("practice", "trial") else None

    def seconds(self, step: Step) -> float:
        if step.kind == "sound":
            return beep_seconds()
        return self._shown(step).seconds if step.kind in ("practice", "trial") else 0

    def view(self, step: Step) -> dict[str, Any]:
        """What the browser gets: no id, key, label or file name."""
        if step.kind == "instructions":
            task = wording.TASKS[self.modality].format(count=step.plan["count"])
            text = self.settings.instructions or wording.INSTRUCTIONS.format(task=task)
            return {"heading": "Instructions", "text": text}
        if step.kind == "ready":
            return {"heading": "That was the practice", "text": "The study itself begins now."}
        if step.kind == "form":
            form = self._forms[step.plan["name"]]
            items = [
                asdict(item) | {"options": [*item.options.items(), ("", wording.NO_ANSWER)]}
                for item in form.items
            ]
            return {"heading": form.heading, "items": items}
        view: dict[str, Any] = {"options": list(self._options(step).values())}
        if step.kind == "attention":
            word = wording.CHECK_WORDS[step.plan["right"]]
            return view | {"heading": "Check", "question": wording.CHECK.format(word=word)}
        if step.kind == "sound":
            again = "That was not right. " * bool(step.plan["try"])
            text = f"{again}Turn your sound on, with headphones if you have them."
            asked = {"text": text, "question": "How many beeps do you hear?"}
            return view | asked | {"heading": "Sound check", "player": "audio"}
        shown = self._shown(step)
        return view | {
            "heading": "{} of {}".format(*step.plan["place"]) if step.item else "Practice",
            "text": shown.wording.prefix,
            "question": shown.wording.text,
            "transcript": shown.text,
            "player": self.modality if shown.file else None,
            "seconds": shown.seconds,
            "confidence": self.settings.confidence,
        }

    def checked(self, step: Step, given: Mapping[str, Any]) -> dict[str, Any]:
        """The answer to store. Raises ValueError for one that the step did not offer."""
        if step.kind in ("instructions", "ready"):
            return {}
        if step.kind == "form":
            items = self._forms[step.plan["name"]].items
            if any(given.get(item.column) not in ("", *item.options) for item in items):
                raise ValueError("an item has no answer")
            return {item.column: given[item.column] for item in items}
        keys = list(self._options(step))
        choice = _whole(given, "choice", 0, len(keys) - 1)
        if step.kind in ("sound", "attention"):
            return {"response": keys[choice], "passed": choice == step.plan["right"]}
        times = {
            name: _whole(given, name, 0, MAX_MILLISECONDS) for name in ("rt_ms", "decision_ms")
        }
        confidence = _whole(given, "confidence", 1, len(self.settings.confidence))
        return {"response": keys[choice], "confidence": confidence, **times}


def _whole(given: Mapping[str, Any], name: str, least: int, most: int) -> int:
    value = given.get(name)
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}")
    return value
