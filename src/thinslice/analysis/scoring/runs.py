"""A run, read once for everything that is derived from it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from thinslice.analysis.scoring.cost import spending_of
from thinslice.analysis.scoring.same_data import is_other_data
from thinslice.analysis.scoring.summary import Score, summarise
from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Benchmark, Rules, definition_of, read_benchmark, rules_of
from thinslice.benchmarks.base import data_hash, no_key_error
from thinslice.benchmarks.built import Key
from thinslice.benchmarks.loading import title_of_folder
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.core.records import Answer, Question
from thinslice.runs.store import StoredRun, open_run
from thinslice.runs.store.sweeps import gather_runs, refuse_sweep
from thinslice.runs.store.verdicts import read_judges

RunPath = str | PathLike[str]


class ScoredRun:
    """A run's trials under the present answer key, with its rules, judges and score.

    `data` names a data folder or set file whose key is to count, in place of the run's own.
    `key` is the private file of a blind set.
    """

    def __init__(
        self,
        folder: RunPath,
        data: RunPath | None = None,
        name: str | None = None,
        key: RunPath | None = None,
    ) -> None:
        refuse_sweep(Path(folder))
        self.stored = open_run(folder)
        if not self.stored.questions:
            raise InputError(f"{folder} holds no questions yet. Give its run command again.")
        self.name = name or self.stored.folder.resolve().name
        self.spec = self.stored.spec
        self.judges = read_judges(self.stored.folder)
        self.trials = [
            Trial(
                stored.question,
                stored.source,
                self.stored.answer(name),
                stored.transcript,
                self.spec.knows_shown_order,
            )
            for name, stored in self.stored.questions.items()
            if stored.rotation_of is None
        ]
        corrected = self._read_data(Path(data)) if data is not None else self._changed_data()
        self._read_already = corrected if data is None else None
        self.rules = corrected.rules if corrected else self._rules_when_run()
        self.key = Key.read(key) if key is not None and self.rules.key_withheld else None
        if self.key:
            self.trials = [_unlocked(trial, self.key) for trial in self.trials]
        elif corrected and not corrected.is_blind:
            self.trials = _under_key_of(corrected, self.trials, must_have_all=data is not None)
        self.trials = _with_other_orders(self.trials, self.stored)

    def replace_answers(self, answers: Mapping[str, Answer]) -> None:
        """Score these in place of the stored answers with their ids. Call it before `score`."""

        def renewed(trial: Trial) -> Trial:
            answer = answers.get(trial.question.id, trial.answer)
            others = tuple(map(renewed, trial.other_orders))
            return replace(trial, answer=answer, other_orders=others)

        self.trials = list(map(renewed, self.trials))

    @property
    def is_keyless(self) -> bool:
        """Whether no trial has a reference."""
        return not any(trial.is_keyed for trial in self.trials)

    def shares_set_with(self, other: "ScoredRun") -> bool:
        """Whether both are of one set: of copies of one table, or of versions of it."""
        if self.rules.name != other.rules.name:
            return False
        if self.spec.data_hash == other.spec.data_hash:
            return True
        if is_other_data(self, other):
            return False
        if self.stored.set_file:  # An untitled one has its file's name, which others may have.
            return not self._asked().isdisjoint(other._asked())
        return self.rules.title == other.rules.title

    def _asked(self) -> set[tuple[str, str]]:
        return {(trial.question.clip_id, trial.question.wording.text) for trial in self.trials}

    def require_references(self, purpose: str) -> None:
        """Refuse a run that has no answer key. `purpose` is what the key is needed for."""
        if self.is_keyless:
            raise no_key_error(self.stored.folder, self.rules, purpose)

    def require_unlocked(self) -> None:
        """Refuse a run on a blind set whose key has not been given."""
        if self.rules.key_withheld:
            self.require_references("scoring")

    @functools.cached_property
    def score(self) -> Score:
        """All that `thinslice score` reports."""
        self.require_unlocked()
        unavailable = self.stored.unavailable
        score = summarise(
            self.trials, self.rules, self.spec.model, self.spec, unavailable, self.judges
        )
        spending = spending_of(self.stored)
        return replace(score, spending=spending, cost=spending.dollars if spending else None)

    @functools.cached_property
    def benchmark(self) -> Benchmark | None:
        """Its data as they are now, without a blind set's key; `None` if they cannot be read."""
        try:
            return self._read_already or self._read_data(self.stored.data_folder)
        except InputError:
            return None

    def _read_data(self, place: Path) -> Benchmark:
        """Read a data folder or set file as this run's set. Bad rows are left out."""
        if place.suffix.casefold() == ".toml":
            if self.stored.set_file is None:
                raise InputError(
                    f"{self.name} is a run of {self.spec.benchmark}, and not of a set file. Give "
                    "--data a folder in that layout."
                )
            return read_benchmark(place)
        bench = self.stored.set_file or self.spec.benchmark
        split = definition_of(bench).split_in(place, self.spec.split)
        return read_benchmark(bench, place, split=split)

    def _changed_data(self) -> Benchmark | None:
        """The run's data, if they have been edited since and can be read."""
        try:
            return self._read_data(self.stored.data_folder) if self._key_may_differ() else None
        except InputError as error:
            log.warning(f"The run's own answer key counts, as its data cannot be read: {error}")
            return None

    def _key_may_differ(self) -> bool:
        """Whether its data are there, and may have another key than the run stored."""
        stored = self.stored
        try:
            present_hash = data_hash(stored.data_table, stored.set_file)
        except OSError:
            return False  # A run is scored without its data.
        if stored.set_file and stored.rules and stored.rules.is_codebook:
            # No hash covers coders' files, which come and change after the model's work is done.
            key_files = definition_of(stored.set_file).key_files(stored.data_folder)
            return bool(key_files) or not self.is_keyless
        return present_hash != self.spec.data_hash

    def _rules_when_run(self) -> Rules:
        stored = self.stored.rules
        if stored is None:
            return self._rules_of_first_release()
        if not stored.is_release:
            return stored
        try:  # The definition has the published scores, which a run does not store.
            return replace(rules_of(stored.name), key_withheld=stored.key_withheld)
        except InputError:
            return stored

    def _rules_of_first_release(self) -> Rules:
        """Such a run does not say whose set it was on, so its data or their revision must."""
        if self.benchmark:
            return self.benchmark.rules
        rules = replace(rules_of(self.spec.benchmark), key_withheld=self.is_keyless)
        if self.spec.data_revision:
            return rules
        return rules.for_own_set(title_of_folder(self.stored.data_folder, rules))


def open_runs(
    folders: Sequence[RunPath], rules: Rules | None = None, key: RunPath | None = None
) -> list[ScoredRun]:
    """Open runs, each named by as much of its path as tells it apart.

    A sweep's folder stands for its runs. With `rules`, a run of another benchmark is refused.
    """
    if not folders:
        raise InputError("Give at least one run folder.")
    folders = gather_runs(folders).runs
    names = _distinct_names([Path(folder).resolve() for folder in folders])
    runs = [
        ScoredRun(folder, name=name, key=key) for folder, name in zip(folders, names, strict=True)
    ]
    for run in runs:
        if rules and run.rules.name != rules.name:
            raise InputError(f"{run.name} is a run of {run.rules.name}. Leave it out.")
    return runs


def _distinct_names(paths: Sequence[Path]) -> list[str]:
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    names = []
    for place, path in enumerate(paths):
        name, repeats = "/".join(path.parts[-depth:]), paths[:place].count(path)
        names.append(f"{name} ({repeats + 1})" if repeats else name)
    return names


def _with_other_orders(trials: Sequence[Trial], run: StoredRun) -> list[Trial]:
    """The trials with their rotations, which take their present references, tags and sources."""
    by_id = {trial.question.id: trial for trial in trials}
    for name, stored in run.questions.items():
        if stored.rotation_of is None or stored.rotation_of not in by_id:
            continue
        trial = by_id[stored.rotation_of]
        question = replace(trial.question, wording=stored.question.wording)
        order = replace(trial, question=question, answer=run.answer(name), other_orders=())
        by_id[stored.rotation_of] = replace(trial, other_orders=(*trial.other_orders, order))
    return list(by_id.values())


def _unlocked(trial: Trial, key: Key) -> Trial:
    entry = key.entry_for(trial.question)
    return replace(trial, question=entry.restored(trial.question), source=entry.source)


def _is_same_question(then: Question, now: Question, benchmark: Benchmark) -> bool:
    # A set file's ids may be row numbers, which pass to another clip when rows are moved.
    may_be_other_clip = benchmark.set_file is not None and now.clip_id != then.clip_id
    return now.wording.is_like(then.wording) and not may_be_other_clip


def _under_key_of(
    benchmark: Benchmark, trials: Sequence[Trial], *, must_have_all: bool
) -> list[Trial]:
    """The trials with the benchmark's references and tags, where it still asks the same."""
    present = {question.id: question for question in benchmark.questions}
    windows = {question.window for question in benchmark.questions}
    updated, corrected, unmatched = [], 0, []
    for trial in trials:
        then, now = trial.question, present.get(trial.question.id)
        if now and _is_same_question(then, now, benchmark):
            is_new_coding = benchmark.rules.is_codebook and then.reference is None
            corrected += now.reference != then.reference and not is_new_coding
            trial = replace(trial, question=replace(then, reference=now.reference, tags=now.tags))
            if benchmark.set_file:
                trial = replace(trial, source=benchmark.source_of(now))
        elif now or must_have_all or benchmark.faults or then.window not in windows:
            unmatched.append(then.id)
        updated.append(trial)
    if must_have_all and benchmark.set_file and len(unmatched) == len(trials):
        raise InputError(f"{benchmark.table} has none of the run's questions. Check --data.")
    if corrected:
        log.warning(f"{corrected} reference answers changed after the run; the new ones count.")
    if unmatched:
        log.warning(
            f"{len(unmatched):,} questions are not in the data as they were asked, so the "
            f"run's own key counts for them: {abridged(unmatched)}."
        )
    return updated
