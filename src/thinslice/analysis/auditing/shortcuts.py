"""Ways to score on a set without watching it."""

import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Rules
from thinslice.core.records import Option
from thinslice.stats.intervals import (
    Codes,
    Interval,
    codes,
    jackknife,
    rate_interval,
    wilson,
)
from thinslice.stats.paired import holm

ALARM_LEVEL = 0.05
ENOUGH_CLUSTERS = 20
PERMUTATIONS = 2000
RAREST_TESTED = 5  # A text that is offered less often cannot raise an alarm.

Picks = Callable[[Sequence[Option]], Sequence[Option]]
"""The options that a rule would choose among, at random. None means any."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Shortcut:
    """How well one rule scores that never watches a clip."""

    kind: str
    """`constant`, `shown_letter`, `stored_letter`, `longest`, `shortest`, or a column's name."""
    scope: str
    """The kind of question that it was tried on, or `all`."""
    rule: str
    """What it answers, in words."""
    questions: int
    """How many questions it was tried on."""
    accuracy: float
    """Its expected accuracy, guessing where it leaves several options."""
    interval: Interval
    """The 95% interval of that."""
    chance: float
    """The accuracy of a worthless rule."""
    p_value: float
    """Against doing no better than that."""
    p_holm: float = 1.0
    """The same, corrected across all rules."""
    alarm: bool = False
    """Whether it beats chance by more than luck explains."""


def find_shortcuts(trials: Sequence[Trial], rules: Rules) -> list[Shortcut]:
    """Try every rule on the trials' questions, and correct all of the tests together."""
    trials = [trial for trial in trials if not trial.is_open and trial.is_keyed]
    if not trials:
        return []
    kinds: dict[str, list[Trial]] = {}
    for trial in trials:
        kind = trial.question.tags.get(rules.kind_tag or "") or "all"
        kinds.setdefault(kind, []).append(trial)
    kinds = dict(sorted(kinds.items()))

    shortcuts = [_best_constant(kind, of_kind) for kind, of_kind in kinds.items()]
    # Where questions share their options, one's place or length is the constant answer again.
    if not rules.is_codebook:
        shortcuts += _letters(trials, has_stored_letters=not rules.fixed_labels)
    if not rules.fixed_labels and not rules.is_codebook:
        for scope, in_scope in {"all": trials, **kinds}.items():
            shortcuts += [_by_length(scope, in_scope, kind) for kind in ("longest", "shortest")]
    for column, is_number in rules.covariates.items():
        shortcuts += _by_covariate(trials, column, is_number)
    corrected = holm([shortcut.p_value for shortcut in shortcuts])
    return [
        replace(shortcut, p_holm=p_holm, alarm=p_holm < ALARM_LEVEL)
        for shortcut, p_holm in zip(shortcuts, corrected, strict=True)
    ]


def repeated_options(trials: Sequence[Trial]) -> list[str]:
    """Ids of the questions that offer one text twice."""
    wordings = (trial.question.wording for trial in trials)
    return [
        wording.question_id
        for wording in wordings
        if len(set(map(_text, wording.options))) < len(wording.options)
    ]


def _text(option: Option) -> str:
    return " ".join(option.text.casefold().split()).rstrip(".")


def _right(trial: Trial) -> Option:
    options = trial.question.wording.options
    return next(option for option in options if option.key == trial.question.reference)


def _clusters(trials: Sequence[Trial]) -> Codes:
    """The coarsest of source, clip and question that there are enough of to test on."""
    sources = [trial.source for trial in trials]
    clips = [trial.question.clip_id for trial in trials]
    for labels in (sources, clips):
        if len(set(labels)) >= ENOUGH_CLUSTERS:
            return codes(labels)
    return np.arange(len(trials))


def _rule(
    kind: str, scope: str, rule: str, trials: Sequence[Trial], picks: Picks, tried: int = 1
) -> Shortcut:
    """Test a rule against guessing. `tried` is how many rules this one was the best of."""
    credit, chance = np.empty(len(trials)), np.empty(len(trials))
    for place, trial in enumerate(trials):
        options, right = trial.question.wording.options, _right(trial).text
        chosen = picks(options) or options
        credit[place] = sum(option.text == right for option in chosen) / len(chosen)
        chance[place] = sum(option.text == right for option in options) / len(options)
    # Each cluster's gain over chance has mean 0 if the rule is worthless, whatever its inner ties.
    gains = np.bincount(_clusters(trials), credit - chance)
    z = gains.sum() / np.sqrt((gains**2).sum()) if np.abs(gains).max() > 1e-9 else -np.inf
    sample = jackknife(credit, codes([trial.source for trial in trials]))
    return Shortcut(
        kind=kind,
        scope=scope,
        rule=rule,
        questions=len(trials),
        accuracy=sample.mean,
        interval=rate_interval(sample),
        chance=float(chance.mean()),
        p_value=min(1.0, tried * float(ndtr(-z))),
    )


def _best_constant(scope: str, trials: Sequence[Trial]) -> Shortcut:
    """Always this text where it is offered, and a guess where it is not."""
    gain, offered = defaultdict[str, float](float), Counter[str]()
    wording: dict[str, str] = {}
    for trial in trials:
        options, right = trial.question.wording.options, _text(_right(trial))
        for text, option in {_text(option): option for option in options}.items():
            gain[text] += (text == right) - 1 / len(options)
            offered[text] += 1
            wording.setdefault(text, option.text)
    best = max(sorted(gain), key=gain.__getitem__)
    tried = max(1, sum(count >= RAREST_TESTED for count in offered.values()))

    def picks(options: Sequence[Option]) -> list[Option]:
        return [option for option in options if _text(option) == best]

    return _rule("constant", scope, wording[best], trials, picks, tried)


def _letters(trials: Sequence[Trial], *, has_stored_letters: bool) -> Iterator[Shortcut]:
    most = max(len(trial.question.wording.options) for trial in trials)
    for place, letter in enumerate(string.ascii_uppercase[:most]):

        def shown(options: Sequence[Option], place: int = place) -> Sequence[Option]:
            return options[place : place + 1]

        def stored(options: Sequence[Option], letter: str = letter) -> Sequence[Option]:
            return [option for option in options if option.key == letter]

        yield _rule("shown_letter", "all", letter, trials, shown)
        if has_stored_letters:
            yield _rule("stored_letter", "all", letter, trials, stored)


def _by_length(scope: str, trials: Sequence[Trial], kind: str) -> Shortcut:
    def picks(options: Sequence[Option]) -> list[Option]:
        length = (max if kind == "longest" else min)(len(option.text) for option in options)
        return [option for option in options if len(option.text) == length]

    return _rule(kind, scope, f"the {kind} option", trials, picks)


def _by_covariate(trials: Sequence[Trial], column: str, is_number: bool) -> Iterator[Shortcut]:
    """The best rule on one column, against the best that shuffled labels allow."""
    trials = [trial for trial in trials if trial.question.tags.get(column)]
    if not trials:
        return
    values = [trial.question.tags[column] for trial in trials]
    levels = np.unique([float(v) for v in values] if is_number else values, return_inverse=True)[1]
    labels = codes([trial.question.reference for trial in trials])
    width = int(labels.max()) + 1

    def best_accuracy(labels: Codes) -> float:
        counts = np.bincount(levels * width + labels, minlength=(levels.max() + 1) * width)
        counts = counts.reshape(-1, width)  # level, label
        if not is_number:
            return float(counts.max(1).sum() / len(labels))
        below = counts.cumsum(0)
        return float((below.max(1) + (below[-1] - below).max(1)).max() / len(labels))

    rng, accuracy = np.random.default_rng(0), best_accuracy(labels)
    shuffled = np.array([best_accuracy(rng.permutation(labels)) for _ in range(PERMUTATIONS)])
    yield Shortcut(
        kind=column,
        scope="all",
        rule="the best threshold" if is_number else "each value's commonest label",
        questions=len(trials),
        accuracy=accuracy,
        interval=wilson(accuracy, len(trials)),
        chance=float(shuffled.mean()),
        p_value=float(((shuffled >= accuracy - 1e-12).sum() + 1) / (PERMUTATIONS + 1)),
    )
