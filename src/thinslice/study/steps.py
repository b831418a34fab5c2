"""A rater's steps: planning them, showing one, and checking its answer."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from thinslice.core.records import Question, Wording
from thinslice.study import asks, sound_check, wording
from thinslice.study.asks import whole_number
from thinslice.study.materials import Materials
from thinslice.study.practice import PRACTICE
from thinslice.study.settings import StudySettings
from thinslice.study.trials import Shown, Trial

MAX_MILLISECONDS = 86_400_000


@dataclass(frozen=True, slots=True)
class Step:
    """One screen that a rater must answer, or go on from."""

    kind: str
    """`instructions`, `sound`, `practice`, `ready`, `trial`, `attention` or `form`."""
    item: str | None = None
    """The id of a trial's question, or of its first. A rating trial's plan lists all in `asks`."""
    plan: Mapping[str, Any] = field(default_factory=dict)
    """What was drawn for this rater. It stays on the server."""


@dataclass(frozen=True, slots=True)
class Script:
    """The course of the study for the raters of one modality."""

    materials: Materials
    """What there is to show."""
    settings: StudySettings
    """The study's design."""
    modality: str
    """`text`, `audio` or `video`."""

    def steps(self, block: Sequence[Question], rng: random.Random) -> Iterator[Step]:
        """Draw all the steps of a rater who is to answer these questions."""
        trials = self.materials.layout.trials(block)
        yield Step("instructions", plan={"count": len(trials)})
        if self.materials.has_sound(self.modality):
            for plan in sound_check.plans(rng):
                yield Step("sound", plan=plan)
        yield Step("practice")
        yield Step("ready")
        yield from self._trials_and_checks(trials, rng)
        for name in self._forms:
            yield Step("form", plan={"name": name})

    def in_place_of(self, step: Step, trial: Trial) -> Step:
        """A step for this trial that takes another's place, and keeps its order of labels."""
        labels = step.plan.get("order") if self.materials.benchmark.rules.fixed_labels else None
        return _trial_step(trial, step.plan["place"], labels)

    def file(self, step: Step) -> Path | None:
        """The file that the step plays; `None` if it plays none."""
        if step.kind == "sound":
            return self.materials.beeps[sound_check.BEEPS[step.plan["right"]]]
        return self._shown(step).file if step.kind in ("practice", "trial") else None

    def seconds(self, step: Step) -> float:
        """How long the step takes to play or read, before it can be answered."""
        if step.kind == "sound":
            return sound_check.SECONDS
        return self._shown(step).seconds if step.kind in ("practice", "trial") else 0

    def view(self, step: Step) -> dict[str, Any]:
        """What the browser gets of the step: no id, key, label or file name."""
        match step.kind:
            case "instructions":
                text = self.settings.instructions or wording.instructions(
                    self.modality, step.plan["count"], self.materials.has_rating_trials
                )
                return {"heading": "Instructions", "text": text}
            case "ready":
                return {"heading": "That was the practice", "text": "The study itself begins now."}
            case "form":
                return self._form_view(step)
            case "attention":
                return self._attention_view(step)
            case "sound":
                return sound_check.view(step.plan)
            case _:
                return self._trial_view(step)

    def checked(self, step: Step, sent: Mapping[str, Any]) -> dict[str, Any]:
        """The answer to store. Raises ValueError for one that the step did not offer."""
        if step.kind in ("instructions", "ready"):
            return {}
        if step.kind == "form":
            items = self._forms[step.plan["name"]].items
            if any(sent.get(item.column) not in ("", *item.options) for item in items):
                raise ValueError("an item has no answer")
            return {item.column: sent[item.column] for item in items}
        if step.kind in ("sound", "attention"):
            keys = list(self._options(step))
            choice = whole_number(sent.get("choice"), "choice", 0, len(keys) - 1)
            return {"response": keys[choice], "passed": choice == step.plan["right"]}
        answer = self._ratings(step, sent) if self._asks(step) else self._forced_choice(step, sent)
        for name in ("rt_ms", "decision_ms"):
            answer[name] = whole_number(sent.get(name), name, 0, MAX_MILLISECONDS)
        return answer

    def _forced_choice(self, step: Step, sent: Mapping[str, Any]) -> dict[str, Any]:
        keys = list(self._options(step))
        choice = whole_number(sent.get("choice"), "choice", 0, len(keys) - 1)
        levels = len(self.settings.confidence)
        confidence = whole_number(sent.get("confidence"), "confidence", 1, levels)
        return {"response": keys[choice], "confidence": confidence}

    def _ratings(self, step: Step, sent: Mapping[str, Any]) -> dict[str, Any]:
        asked, answers = self._asks(step), sent.get("answers")
        if not isinstance(answers, list) or len(answers) != len(asked):
            raise ValueError(f"answers must be a list of {len(asked)}, one for each question")
        responses = {}
        for number, (ask, answer) in enumerate(zip(asked, answers, strict=True), 1):
            responses[ask.question_id] = asks.checked(
                ask, answer, f"answer {number}", self.materials.max_text_length
            )
        return {"responses": responses}

    def _trials_and_checks(self, block: Sequence[Trial], rng: random.Random) -> Iterator[Step]:
        """The block's trials, with the attention checks spread evenly among them."""
        raters_order = None
        if self.materials.benchmark.rules.fixed_labels:
            # Every trial has the same options, so they keep one order, drawn for each rater.
            keys = sorted(block[0].questions[0].wording.option_texts)
            raters_order = rng.sample(keys, len(keys))
        parts = self.settings.attention_checks + 1
        checks_after = Counter(max(1, round(part * len(block) / parts)) for part in range(1, parts))
        for number, trial in enumerate(block, 1):
            yield _trial_step(trial, [number, len(block)], raters_order)
            for _ in range(checks_after[number]):
                yield Step("attention", plan={"right": rng.randrange(len(wording.CHECK_WORDS))})

    @property
    def _forms(self) -> dict[str, wording.Form]:
        has_sound = self.materials.has_sound(self.modality)
        return wording.forms(
            self.settings, self.modality, has_sound, self.materials.has_forced_choices
        )

    def _shown(self, step: Step) -> Shown:
        return self.materials.shown[self.modality][step.item or PRACTICE]

    def _asks(self, step: Step) -> Sequence[Wording]:
        """What a rating trial, or its practice, asks; nothing for a forced choice."""
        if step.kind == "practice":
            return self.materials.practice_asks[self.modality]
        shown = self.materials.shown[self.modality]
        return [shown[question_id].wording for question_id in step.plan.get("asks", ())]

    def _options(self, step: Step) -> dict[str, str]:
        """The step's options: their texts by key, in the order shown."""
        if step.kind == "sound":
            return sound_check.OPTIONS
        if step.kind == "attention":
            return {word: word for word in wording.CHECK_WORDS}
        texts = self._shown(step).wording.option_texts
        return {key: texts[key] for key in step.plan.get("order", texts)}

    def _form_view(self, step: Step) -> dict[str, Any]:
        form = self._forms[step.plan["name"]]
        items = []
        for item in form.items:
            options = [*item.options.items(), ("", wording.NO_ANSWER)]
            items.append(asdict(item) | {"options": options})
        return {"heading": form.heading, "items": items}

    def _attention_view(self, step: Step) -> dict[str, Any]:
        return {
            "options": list(self._options(step).values()),
            "heading": "Check",
            "question": wording.CHECK.format(word=wording.CHECK_WORDS[step.plan["right"]]),
        }

    def _trial_view(self, step: Step) -> dict[str, Any]:
        shown = self._shown(step)
        screen = {
            "heading": "{} of {}".format(*step.plan["place"]) if step.item else "Practice",
            "transcript": shown.text,
            "player": self.modality if shown.file else None,
            "seconds": shown.seconds,
        }
        if asked := self._asks(step):
            text = asked[0].prefix  # A codebook's questions all have the same.
            if step.kind == "practice" and not self.settings.practice:
                text = f"{wording.NEUTRAL_PRACTICE}\n\n{text}".strip()
            views = [asks.view(ask, self.materials.max_text_length) for ask in asked]
            return screen | {"text": text, "asks": views}
        return screen | {
            "text": shown.wording.prefix,
            "question": shown.wording.text,
            "options": list(self._options(step).values()),
            "confidence": self.settings.confidence,
        }


def _trial_step(trial: Trial, place: Sequence[int], labels: Sequence[str] | None) -> Step:
    """`place` is its number and the block's size. `labels` is the rater's order of fixed labels."""
    if trial.is_rating:
        question_ids = [question.id for question in trial.questions]
        return Step("trial", trial.id, {"asks": question_ids, "place": place})
    order = labels or list(trial.questions[0].wording.option_texts)
    return Step("trial", trial.id, {"order": order, "place": place})
