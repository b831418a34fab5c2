"""Sets without media whose scores are known, and the exports of reports on them."""

import csv
import subprocess
from dataclasses import replace
from unittest.mock import patch

import thinslice
from support.data import nest_folder, nest_row, open_row, oracle
from support.needs import program
from support.sets import write_csv
from thinslice.benchmarks.nest.rules import GROUPS, RULES, SUBTYPES

OTHER = {"familiar": "stranger", "stranger": "familiar"}
BLANK = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" viewBox="0 0 9 9"></svg>'


def nine_subtypes(folder, videos=10, *, is_release=False):
    """One question of each subtype, and an open one, on each video. Ids end in its number."""
    rows = []
    for video in range(videos):
        clip = {"segment_id": f"v{video}_seg01", "video_id": f"v{video}"}
        for code, subtype in SUBTYPES.items():
            tags = {"subtype": subtype, "question_group": GROUPS[code[0]]}
            key = "ABCD"[video % 4]
            rows.append(nest_row(question_id=f"{code}_{video}", ground_truth=key, **tags, **clip))
        rows.append(open_row(question_id=f"O_{video}", **clip))
    benchmark = thinslice.load_benchmark("nest", nest_folder(folder, rows))
    return replace(benchmark, rules=RULES) if is_release else benchmark


def number_of(question):
    return int(question.id.rpartition("_")[2])


def run_of(benchmark, out, errors, model="oracle", **settings):
    """A run that is wrong on the first `errors` videos or dyads: a count, or one by subtype."""

    def is_wrong(question):
        count = errors if isinstance(errors, int) else errors.get(question.tags["subtype"], 0)
        return number_of(question) < count

    scripted = oracle(benchmark, is_wrong)
    scripted.name = model
    chosen = thinslice.Settings(**{"inputs": "none"} | settings)
    return thinslice.run(benchmark, scripted, out, chosen).folder


def ship_dyads(benchmark, raters, models):
    """Write ratings and shipped answers. Both map (name, modality) to a count of errors."""

    def answers(errors_of, name_column, answer_column):
        return [
            {name_column: name, "sample_id": question.id, "modality": modality}
            | {answer_column: OTHER[key] if number_of(question) < errors else key}
            for (name, modality), errors in errors_of.items()
            for question in benchmark.questions
            for key in [question.reference]
        ]

    folder = benchmark.folder / "ratings"
    write_csv(folder / "human_ratings.csv", answers(raters, "rater_id", "response"))
    write_csv(folder / "model_predictions.csv", answers(models, "model", "prediction"))


def exported(runs, folder, **options):
    """The folder of tables that a report on the runs exports. Its charts, being slow, are blank."""
    with patch("vl_convert.vegalite_to_svg", return_value=BLANK):
        thinslice.write_report(runs, folder / "report.html", export=folder, **options)
    return folder / "tables"


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def compiled(body, folder, options=""):
    """Set `body` in an article with pdflatex, and give the log. Any error fails the test."""
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}"
    (folder / "paper.tex").write_text(f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}")
    command = [program("pdflatex"), "-interaction=batchmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False, timeout=300)
    log = (folder / "paper.log").read_text(errors="replace")
    assert done.returncode == 0, log[log.find("\n!") :][:2000]
    return log
