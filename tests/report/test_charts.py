"""The charts for a paper: what they show, and that they survive grey, long names and a phone."""

import itertools
import json
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest
from support.data import Scripted, oracle
from support.needs import program
from support.papers import nine_subtypes, number_of, read_rows, run_of, ship_dyads
from support.sets import dyad_folder

import thinslice
from thinslice import Answer, Settings
from thinslice.analysis.scoring.runs import open_runs
from thinslice.analysis.scoring.tradeoffs import costs_of, frame_curves
from thinslice.analysis.scoring.wordings import name_wordings
from thinslice.report import charts
from thinslice.report.charts.labels import MAX_LABELLED, Box, Spot, labelling
from thinslice.report.charts.marks import PEOPLE, SERIES
from thinslice.report.charts.text import width_of, wrapped
from thinslice.report.tradeoffs import tradeoff_items

LONG = "Qwen3-VL-235B-A22B-Instruct-<b>&-WWMM-finetuned-on-playgroups"
PHONE = 343


@pytest.fixture(scope="module")
def nest(tmp_path_factory):
    """Ten videos, each with ten questions and a tenth of the score."""
    return nine_subtypes(tmp_path_factory.mktemp("nest"))


def made_up(benchmark, out, errors, model="m", price=None, **shown):
    """A run that reports 1,000 tokens a question, and whose record says what it was `shown`."""
    knowing = oracle(benchmark, lambda question: number_of(question) < errors)
    usage = {"input_tokens": 1_000, "output_tokens": 0}
    billed = Scripted(lambda p: Answer(p.question_id, knowing.reply(p), usage=usage), model)
    prices = {} if price is None else {"price_input": price, "price_output": 0}
    folder = thinslice.run(benchmark, billed, out, Settings(inputs="none", **prices)).folder
    if shown.keys() & {"frames", "fps"}:
        shown = {"inputs": ["video"], "max_size": 768, "clock": "card"} | shown
    record = folder / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | shown))
    return folder


def curves_of(folders, setting="frames"):
    runs = open_runs(folders)
    return frame_curves(runs, setting, name_wordings(runs))


def drawn(folders):
    runs = open_runs(folders)
    items = tradeoff_items(runs, name_wordings(runs))
    return [item for item in items if isinstance(item, charts.Chart)]


def place_of(svg, about):
    """Where the mark stands whose description starts so."""
    marks = (node for node in ElementTree.fromstring(svg).iter() if node.get("aria-label"))
    (mark,) = (node for node in marks if node.get("aria-label").startswith(about))
    return tuple(map(float, re.findall(r"-?[\d.]+", mark.get("transform"))))


def words_in(svg):
    return "".join("".join(ElementTree.fromstring(svg).itertext()).split())


def test_real_runs_at_two_frame_counts_and_without_video_make_one_curve(scenes, tmp_path):
    benchmark = thinslice.load_benchmark("nest", scenes)
    settings = {"two": Settings(frames=2), "one": Settings(frames=1), "no": Settings(inputs="none")}
    runs = [thinslice.run(benchmark, Scripted(), tmp_path / n, s) for n, s in settings.items()]
    (curve,) = curves_of([run.folder for run in runs])
    assert [(one.run, one.amount) for one in curve.outcomes] == [("no", 0), ("one", 1), ("two", 2)]


def test_a_curve_joins_only_runs_that_differ_in_frames_and_seed(nest, tmp_path):
    runs = [
        made_up(nest, tmp_path / "2", 6, frames=2),
        made_up(nest, tmp_path / "8", 4, frames=8),
        made_up(nest, tmp_path / "8 again", 2, frames=8, seed=1),
        made_up(nest, tmp_path / "shuffled 2", 7, frames=2, shuffled_frames=True),
        made_up(nest, tmp_path / "shuffled 8", 7, frames=8, shuffled_frames=True),
        made_up(nest, tmp_path / "reworded", 1, frames=16, system="Look closely."),
        made_up(nest, tmp_path / "another model", 1, model="n"),
        made_up(nest, tmp_path / "read", 1, inputs=["transcript"]),
    ]
    plain, shuffled = curves_of(runs)
    assert plain.means == pytest.approx({2: 0.4, 8: 0.7})
    assert shuffled.means == pytest.approx({2: 0.3, 8: 0.3})
    assert shuffled.settings == {"shuffled_frames": True}


def test_frame_rates_have_a_chart_of_their_own(nest, tmp_path):
    runs = [made_up(nest, tmp_path / f"{fps}", 5, fps=fps) for fps in (0.5, 2)]
    (chart,) = drawn([*runs, made_up(nest, tmp_path / "8", 5, frames=8)])
    assert chart.title.endswith("accuracy against frames a second")


def test_one_frame_count_and_one_price_draw_nothing(nest, tmp_path):
    runs = [made_up(nest, tmp_path / "a", 1, price=1, frames=8), made_up(nest, tmp_path / "b", 7)]
    assert drawn(runs) == []


def test_more_lines_than_marks_go_on_to_another_chart(nest, tmp_path):
    runs = [
        made_up(nest, tmp_path / f"{model}{frames}", 5, model=f"model-{model}", frames=frames)
        for model in "abcdefg"
        for frames in (1, 2)
    ]
    first, second = drawn(runs)
    assert second.title.endswith(", 2 of 2")
    assert ("model-g" in first.svg, "model-g" in second.svg) == (False, True)


def test_costs_are_for_a_thousand_questions_and_name_the_best_buys(nest, tmp_path):
    runs = [
        made_up(nest, tmp_path / "dear", 1, price=20),
        made_up(nest, tmp_path / "as good for more", 5, price=3),
        made_up(nest, tmp_path / "worse for as much", 6, price=2),
        made_up(nest, tmp_path / "cheap", 5, price=2),
        made_up(nest, tmp_path / "free", 0, price=0),
        run_of(nest, tmp_path / "local", 0),
    ]
    costs = costs_of(open_runs(runs))
    assert [one.amount for one in costs.outcomes] == pytest.approx([2, 2, 3, 20])
    assert [one.run for one in costs.unbeaten] == ["cheap", "dear"]
    assert costs.unpriced == ["free", "local"]


@pytest.fixture(scope="module")
def sweep(nest, tmp_path_factory):
    """The exports of a report on a priced sweep over frames, with a run on few questions."""
    folder = tmp_path_factory.mktemp("sweep")
    runs = [
        made_up(nest, folder / f"{LONG}-{frames}f", errors, LONG, frames / 10, frames=frames)
        for frames, errors in ((1, 7), (2, 6), (16, 3))
    ]
    few = made_up(nest, folder / "few", 0, LONG, 0.01, frames=64)
    answers = few / "answers.jsonl"
    answers.write_text("".join(answers.read_text().splitlines(keepends=True)[:5]))
    thinslice.write_report([*runs, few], folder / "report.html", export=folder)
    return folder


def svg_of(folder, ending):
    (path,) = folder.glob(f"*{ending}.svg")
    return path.read_text()


@pytest.mark.parametrize("chart", ["against-frames", "against-cost"])
def test_marks_stand_at_their_scores_on_a_log_scale(sweep, chart):
    svg = svg_of(sweep / "charts", chart)
    one, two, sixteen = (place_of(svg, f"{LONG}-{frames}f:") for frames in (1, 2, 16))
    assert sixteen[0] - one[0] == pytest.approx(4 * (two[0] - one[0]))
    assert one[1] - sixteen[1] == pytest.approx(4 * (one[1] - two[1]))
    assert one[0] < two[0]
    assert one[1] > two[1]


def test_an_unranked_run_is_drawn_apart_or_not_at_all(sweep):
    assert "Notranked" in words_in(svg_of(sweep / "charts", "macro-mean"))
    for chart in ("against-frames", "against-cost", "by-subtype"):
        assert "few" not in svg_of(sweep / "charts", chart)


def test_the_numbers_behind_the_cost_chart_are_exported(sweep):
    (table,) = sweep.glob("tables/*against-cost*.csv")
    costs = [float(row["Cost of 1,000 questions"]) for row in read_rows(table)]
    assert costs == pytest.approx([0.1, 0.2, 1.6])


def test_each_pdf_keeps_long_names_whole_in_embedded_fonts(sweep):
    pictures = list(sweep.glob("charts/**/*.svg"))
    assert len(pictures) == 8
    for pdf in (picture.with_suffix(".pdf") for picture in pictures):
        text = subprocess.check_output([program("pdftotext"), "-raw", pdf, "-"], text=True)
        assert LONG in "".join(text.split())
        assert b"/FontFile" in pdf.read_bytes()


def test_series_differ_without_their_colours():
    looks = [(style.shape, style.fill == "white") for style in (*SERIES, PEOPLE)]
    assert len(set(looks)) == len(looks)
    assert len({style.dash for style in SERIES}) == len(SERIES)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Twenty runs with long names, beside people and a shipped model in two modalities."""
    folder = tmp_path_factory.mktemp("dyads")
    benchmark = dyad_folder(folder / "data")
    raters = {(f"R{n}", arm): 10 * n + len(arm) for n in (1, 2, 3) for arm in ("text", "video")}
    ship_dyads(benchmark, raters, {("shipped", "text"): 41, ("shipped", "video"): 33})
    runs = [run_of(benchmark, folder / f"{LONG}-{n:02}", 2 * n + 1) for n in range(20)]
    return thinslice.leaderboard(thinslice.load_benchmark("friendbench", benchmark.folder), runs)


def test_people_and_models_stand_at_their_sensitivity_and_bias(board):
    svg = charts.sensitivity_and_bias(board).svg
    entries = [e for e in board.entries if e.name in ("Human crowd", "shipped", f"{LONG}-01")]
    places = [place_of(svg, f"{entry.name}, {entry.modality}:") for entry in entries]
    for axis, measure, sign in ((0, "criterion", 1), (1, "d_prime", -1)):
        values = [getattr(entry.detection, measure) for entry in entries]
        pixels = [sign * place[axis] for place in places]
        scale = (max(pixels) - min(pixels)) / (max(values) - min(values))
        expected = [min(pixels) + scale * (value - min(values)) for value in values]
        assert pixels == pytest.approx(expected)


TEXT_BOXES = """svg => [svg, ...svg.querySelectorAll("tspan, text:not(:has(tspan))")]
  .filter(node => node.textContent && node.getAttribute("opacity") !== "0")
  .map(node => node.getBoundingClientRect())
  .map(box => [box.x + box.width / 2, box.y + box.height / 2, box.width, box.height - 3])"""


def test_in_a_browser_no_text_is_cut_or_covered(board, sweep, visit, tmp_path):
    made = [charts.headlines(board, 0.5), charts.sensitivity_and_bias(board)]
    made.append(charts.crowd_sizes(LONG, board.people))
    wide = [chart.svg for chart in made] + [p.read_text() for p in sweep.glob("charts/*.svg")]
    narrow = [chart.narrow_svg for chart in made]
    narrow += [path.read_text() for path in sweep.glob("charts/narrow/*.svg")]
    (tmp_path / "all.html").write_text('<meta charset="utf-8">' + "".join(wide + narrow))
    pictures = visit(tmp_path / "all.html").locator("svg").all()
    assert len(pictures) == 14
    for place, picture in enumerate(pictures):
        frame, *texts = itertools.starmap(Box, picture.evaluate(TEXT_BOXES))
        assert frame.width <= (690 if place < len(wide) else PHONE)
        assert all(map(frame.holds, texts))
        assert not any(one.overlaps(other) for one, other in itertools.combinations(texts, 2))
    assert all(f"{LONG}-{n:02}" in words_in(svg) for n in range(20) for svg in narrow[:2])


@pytest.mark.parametrize("seed", range(5))
def test_wrapping_loses_nothing_and_keeps_to_its_room(seed):
    rng = random.Random(seed)
    text, room = "".join(rng.choices("aaiWm8標é -/_", k=200)), rng.randint(30, 300)
    lines = wrapped(text, room)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(width_of, lines)) <= room


@pytest.mark.parametrize("seed", range(5))
def test_labels_cover_no_mark_and_no_other_label(seed):
    rng = random.Random(seed)
    spots = [Spot(f"run {n}", rng.gauss(130, 35), rng.gauss(140, 35)) for n in range(20)]
    labelled = labelling(spots, 260, 280)
    assert {label.spot for label in labelled.labels} == set(spots)
    boxes = [label.box for label in labelled.labels]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert not any(box.overlaps(Box(spot.x, spot.y, 10, 10)) for box in boxes for spot in spots)


def test_short_names_stand_by_their_marks_and_long_ones_are_numbered():
    crowd = Spot("Human crowd", 100, 50, is_landmark=True)
    short = labelling([crowd, Spot("small", 100, 200)], 260, 280)
    assert [label.text for label in short.labels] == ["Human crowd", "small"]
    long = labelling([crowd, *(Spot(f"{LONG}{n}", 100, 200) for n in range(20))], 260, 280)
    assert [label.text for label in long.labels] == ["Human crowd", "1–20"]


def test_marks_past_the_limit_are_counted_and_not_labelled():
    spots = [Spot(f"{n}", n, n) for n in range(MAX_LABELLED + 1)]
    assert labelling(spots, 560, 280).left_out == len(spots)
