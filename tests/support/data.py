"""Small data folders and models for tests."""

import json

from thinslice import Answer


def nest_row(**changes):
    return {
        "question_id": "C1_0001",
        "segment_id": "v1_seg01",
        "video_id": "v1",
        "dataset": "lab",
        "start_frame": 0,
        "end_frame": 30,
        "keyframe": 15,
        "descriptions": json.dumps({"red": "a striped top"}),
        "prefix": "Red: a striped top",
        "question_text": "How old is Red?",
        "ground_truth": "B",
        "question_group": "contextual",
        "subtype": "age",
        "question_type": "multiple_choice",
        "options": json.dumps(["A. Toddler", "B. Child", "C. Adolescent", "D. Adult"]),
    } | changes


def open_row(**changes):
    defaults = {"question_id": "O_0001", "question_text": "What happens?", "options": None}
    defaults |= {"question_group": "open_interactions", "subtype": None}
    return nest_row(
        **defaults | {"question_type": "open_ended", "ground_truth": "Red waves."} | changes
    )


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def nest_folder(folder, rows, video=None):
    write_lines(folder / "questions.jsonl", rows)
    if video:
        (folder / "videos" / "lab").mkdir(parents=True)
        (folder / "videos" / "lab" / f"v1{video.suffix}").symlink_to(video)
    return folder


def edit_question(folder, question_id, /, **changes):
    rows = read_lines(folder / "questions.jsonl")
    changed = [row | changes if row["question_id"] == question_id else row for row in rows]
    write_lines(folder / "questions.jsonl", changed)


class Scripted:
    """A model that replies by a function of the prompt, and remembers what it was given."""

    accepts = frozenset({"video", "audio", "transcript"})

    def __init__(self, reply=lambda prompt: "A", name="scripted"):
        self.reply, self.name, self.calls = reply, name, []

    def answer(self, stimulus, prompts):
        self.calls.append((stimulus, prompts))
        for prompt in prompts:
            reply = self.reply(prompt)
            yield reply if isinstance(reply, Answer) else Answer(prompt.question_id, reply)

    @property
    def asked(self):
        return [prompt.question_id for _, prompts in self.calls for prompt in prompts]


def oracle(benchmark, wrong=lambda question: False):
    """A model that knows the key, and errs on purpose where `wrong` says so."""
    questions = {question.id: question for question in benchmark.questions}

    def reply(prompt):
        question = questions[prompt.question_id]
        if not prompt.choices:
            return question.reference
        return next(
            letter
            for letter, option in prompt.choices.items()
            if (option.key == question.reference) != wrong(question)
        )

    return Scripted(reply, "oracle")
