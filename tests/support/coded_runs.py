"""Small codebooks, and runs of them whose answers a test dictates."""

import shutil
from unittest import mock

import thinslice
from support.data import Scripted
from support.make_videos import ffmpeg
from thinslice import Answer, Settings, Status
from thinslice.media.worker import MediaWorkers

QUESTIONS = """
[[questions]]
id = "gaze"
text = "Where does the child look?"
options = { toy = "At any toy", face = "", away = "" }

[[questions]]
id = "warmth"
text = "How warm is the adult?"
scale = { from = -1, to = 2, low = "cold", high = "warm", anchors = { 0 = "neutral" } }

[[questions]]
id = "notes"
text = "What happens?"
"""
USUAL = {"gaze": "toy", "warmth": "0", "notes": "They play."}


def codebook(folder, settings="window = 2", recordings=("a",), questions=QUESTIONS):
    """A codebook whose recordings last 7 s."""
    videos = [folder / "visits" / f"{name}.mp4" for name in recordings]
    for video in videos:
        video.parent.mkdir(parents=True, exist_ok=True)
    ffmpeg("-f", "lavfi", "-i", "color=gray:size=32x32:rate=5:duration=7", videos[0])
    for video in videos[1:]:
        shutil.copy(videos[0], video)
    path = folder / "codebook.toml"
    path.write_text(f'title = "Play"\nvideos = "visits/**/*.mp4"\n{settings}\n{questions}', "utf-8")
    # Lengths are remembered, and measuring them here saves each test the start of a process.
    with mock.patch.object(MediaWorkers, "call", lambda _, path, work, *given: work(*given)):
        thinslice.load_benchmark(path)
    return path


def coded_run(codebook, folder, answers=None, name="coder-1b"):
    """A run that gives the usual answers, but for those in `answers`, by variable and start.

    An answer is a code, some other reply, a `Status`, or each code's probability.
    """
    benchmark = thinslice.load_benchmark(codebook)
    questions = {question.id: question for question in benchmark.questions}

    def reply(prompt):
        question = questions[prompt.question_id]
        variable = question.tags["variable"]
        answer = (answers or {}).get((variable, question.window.start), USUAL.get(variable))
        labels = {option.key: label for label, option in prompt.choices.items()}
        if isinstance(answer, Status):
            return Answer(prompt.question_id, status=answer, error="no reply")
        if isinstance(answer, dict):
            shares = dict.fromkeys(labels, 0.0) | answer
            label = labels[max(answer, key=answer.get)]
            return Answer(prompt.question_id, label, probabilities=shares)
        return labels.get(answer, answer or "A")

    return thinslice.run(benchmark, Scripted(reply, name), folder, Settings(inputs="none")).folder
