"""The demo: its cartoons cannot be answered unseen, and it prints what its runs scored."""

import dataclasses
import random
from collections import Counter
from functools import partial

import pytest

import thinslice
from thinslice.benchmarks.nest import SUBTYPES
from thinslice.building.demo import drawing, make_dyads, make_stories, story_set
from thinslice.building.demo.stories import SECONDS, deal_stories

# Always says A, except that with frames it looks up the key to the three contextual subtypes.
MODEL = """
import json, pathlib
import thinslice

class Model:
    name = "peeker"
    accepts = frozenset({"video", "transcript"})

    def answer(self, stimulus, prompts):
        table = pathlib.Path(__file__).parent / "demo" / "data" / "nest" / "questions.jsonl"
        rows = map(json.loads, table.read_text().splitlines())
        key = {row["question_id"]: row["ground_truth"] for row in rows}
        for prompt in prompts:
            reply = "A"
            if stimulus.frames and prompt.question_id.startswith("C"):
                truth = key[prompt.question_id]
                reply = next(shown for shown, to in prompt.choices.items() if to.key == truth)
            yield thinslice.Answer(prompt.question_id, reply)
"""


@pytest.fixture
def unfilmed(monkeypatch):
    """Have the stories' videos left empty, for tests of their table."""

    def touch(path, *_):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    monkeypatch.setattr(story_set, "write_video", touch)


def shown_letter(question):
    choices = question.wording.choices
    return next(letter for letter in choices if choices[letter].key == question.reference)


@pytest.mark.parametrize("seed", range(5))
def test_no_letter_or_option_is_right_more_often_than_another(unfilmed, tmp_path, seed):
    benchmark = thinslice.load_benchmark("nest", make_stories(tmp_path, seed))
    for subtype in SUBTYPES.values():
        asked = [
            question for question in benchmark.questions if question.tags["subtype"] == subtype
        ]
        texts = Counter(question.wording.option_texts[question.reference] for question in asked)
        assert list(texts.values()) == [3, 3, 3, 3]
        assert Counter(map(shown_letter, asked)) == dict.fromkeys("ABCD", 3)
        assert Counter(question.reference for question in asked) == dict.fromkeys("ABCD", 3)


@pytest.mark.parametrize("seed", range(2))
def test_each_label_of_the_dyads_is_shown_as_either_letter_equally(tmp_path, seed):
    folder = make_dyads(tmp_path, dyads=4, seed=seed, even_letters=True)
    questions = thinslice.load_benchmark("friendbench", folder).questions
    assert sorted((question.reference, shown_letter(question)) for question in questions) == [
        ("familiar", "A"),
        ("familiar", "B"),
        ("stranger", "A"),
        ("stranger", "B"),
    ]


def test_the_table_has_each_story_s_own_answers(unfilmed, tmp_path):
    benchmark = thinslice.load_benchmark("nest", make_stories(tmp_path, seed=7))
    questions = {question.id: question for question in benchmark.questions}
    for number, story in enumerate(deal_stories(3, random.Random(7)), 1):
        for asked in story.choice_questions():
            question = questions[f"{asked.code}_{number:04}"]
            assert question.wording.option_texts[question.reference] == asked.answer


def test_every_answer_shows_in_the_first_frame_or_the_last():
    def ends(story):
        seconds = (0, SECONDS - 1 / drawing.FPS)
        frames = [drawing.picture(story.place, partial(story.draw, second)) for second in seconds]
        return b"".join(frame.tobytes() for frame in frames)

    stories = deal_stories(1, random.Random(0))
    for factor in dataclasses.asdict(stories[0]):
        levels = [getattr(story, factor) for story in stories]
        varied = [dataclasses.replace(stories[0], **{factor: level}) for level in levels]
        assert len(set(map(ends, varied))) == 4, factor


def test_another_seed_leaves_an_earlier_demo_s_key_alone(unfilmed, command, tmp_path):
    table = make_stories(tmp_path / "data" / "nest") / "questions.jsonl"
    before = table.read_bytes()
    done = command("demo", "--out", tmp_path, "--model", "baseline:random", "--seed", 1)
    assert done.returncode == 2
    assert "holds other cartoons" in done.stderr
    assert table.read_bytes() == before


def test_the_same_seed_may_be_written_again(unfilmed, tmp_path):
    table = make_stories(tmp_path) / "questions.jsonl"
    before = table.read_bytes()
    make_stories(tmp_path)
    assert table.read_bytes() == before


def test_a_bad_model_is_refused_before_anything_is_written(command, tmp_path):
    done = command("demo", "--out", tmp_path / "demo", "--model", "gpt")
    assert done.returncode == 2
    assert not (tmp_path / "demo").exists()


def test_the_demo_prints_one_screen_of_its_own_scores_and_no_published_ones(command, tmp_path):
    (tmp_path / "peeker.py").write_text(MODEL)
    out = tmp_path / "demo"
    done = command("demo", "--out", out, "--model", f"python:{tmp_path / 'peeker.py'}:Model")
    assert done.returncode == 0, done.stderr
    assert len((done.stderr + done.stdout).splitlines()) <= 20
    rows = {line.split()[0]: line for line in done.stdout.splitlines() if line}
    assert "54 of 108" in rows["nest-video"]  # All of 3 subtypes, and a quarter of the other 6.
    assert "27 of 108" in rows["nest-blind"]
    assert "4 of 8" in rows["friendbench-text"]
    assert "+25.0 points" in done.stdout

    page = (out / "report.html").read_text()
    assert "Cartoon stories" in page
    for shown in (page, command("score", out / "runs" / "nest-video").stdout):
        for borrowed in ("NEST", "FriendBench", "as published", "Human"):
            assert borrowed not in shown
