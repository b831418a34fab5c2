"""Small runs and ratings, for tests of who is ranked and who leads."""

import thinslice
from support.data import Scripted, nest_folder, oracle
from support.sets import clean_rows, write_csv
from thinslice import Settings, load_benchmark

NO_INPUT = Settings(inputs="none")


def small_set(folder, seed=0):
    """Sixty questions on ten videos."""
    return load_benchmark("nest", nest_folder(folder, clean_rows(seed, videos=10)))


def never(_):
    return False


def is_hard(question):
    return question.id.endswith("1")


def declining(benchmark, out, answers):
    """A run that is right on the first `answers` questions, and chooses nothing on the rest."""
    easy, reply = {q.id for q in benchmark.questions[:answers]}, oracle(benchmark).reply
    model = Scripted(lambda prompt: reply(prompt) if prompt.question_id in easy else "Hmm.")
    return thinslice.run(benchmark, model, out, NO_INPUT).folder


def rate(benchmark, path):
    """Two raters who are always right, in a table that names no modality."""
    rows = [
        {"rater_id": rater, "question_id": question.id, "response": question.reference}
        for rater in ("R1", "R2")
        for question in benchmark.questions
    ]
    return write_csv(path, rows)
