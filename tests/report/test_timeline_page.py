import json

import pytest
from playwright.sync_api import expect
from support.coded_runs import QUESTIONS, codebook, coded_run
from support.sets import write_csv

import thinslice
from thinslice.analysis.timelines import Timeline, Timelines
from thinslice.report import timelines

MARKUP = '"><b>x</b><script>alert(1)</script>'


def test_timelines_show_each_code_in_its_place_on_a_phone(visit, ffmpeg, tmp_path):
    coding = {"recording": "<i>a", "tier": "gaze", "coder": MARKUP, "start": 2, "end": 7}
    write_csv(tmp_path / "coding.csv", [coding | {"text": "face"}])
    questions = QUESTIONS.replace("away =", f"{json.dumps(MARKUP)} =")
    book = codebook(tmp_path, 'window = 2\nannotations = "coding.csv"', ["<i>a"], questions)
    run = coded_run(book, tmp_path / "run", {("gaze", 4): "?", ("gaze", 6): MARKUP})
    page = visit(thinslice.write_report([run], tmp_path / "r.html", export=tmp_path / "out"))
    page.set_viewport_size({"width": 375, "height": 800})

    assert page.locator("b, i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    expect(page.locator(".timeline summary")).to_have_text("<i>a · 0:07")
    gaze, warmth = page.locator(".panel").all()
    expect(gaze.locator(".name")).to_have_text(["run", MARKUP])
    expect(gaze.locator(".legend li")).to_have_text(["toy", "face", MARKUP])
    expect(gaze.locator(".axis span")).to_have_text(["0:00", "0:02", "0:04", "0:06"])
    expect(warmth.locator(".legend li")).to_have_text(["-1 cold", "0", "1", "2 warm"])

    def codes_along(bar):
        bar.scroll_into_view_if_needed()
        box = bar.bounding_box()
        xs = [box["x"] + box["width"] * second / 7 for second in (1, 3, 5, 6.9)]
        script = "([x, y]) => document.elementFromPoint(x, y).closest('path')?.textContent"
        return [page.evaluate(script, [x, box["y"] + 10]) for x in xs]

    assert list(map(codes_along, gaze.locator("svg").all())) == [
        ["toy", "toy", None, MARKUP],
        [None, "face", "face", "face"],
    ]


def test_a_keyless_codebook_is_counted_by_variable_and_a_limit_is_stated(
    ffmpeg, tmp_path, monkeypatch
):
    monkeypatch.setattr(timelines, "MAX_SPELLS", 4)
    book = codebook(tmp_path, recordings=["a", "b", "c"])
    run = coded_run(book, tmp_path / "run", {("gaze", 0): "face", ("warmth", 0): "2"})
    page = thinslice.write_report([run], tmp_path / "r.html", export=tmp_path).read_text()
    assert "The first 1 of 3 recordings are drawn" in page
    assert page.count('class="timeline"') == 1
    tables = tmp_path / "tables"
    assert "| run | 9 (75.0%) | 3 (25.0%) | 0 (0.0%) |" in (
        (tables / "play-answers-gaze.md").read_text()
    )
    assert "| run | 0.50 | 0.90 | n/a |" in (tables / "play-answers-warmth.md").read_text()


@pytest.mark.parametrize(
    ("seconds", "labels"),
    [
        (2.4, ["0:00", "0:00.5", "0:01", "0:01.5", "0:02"]),
        (139.4, ["0:00", "0:30", "1:00", "1:30", "2:00"]),
        (3601, ["0:00", "15:00", "30:00", "45:00", "1:00:00"]),
        (16 * 3600, ["0:00", "3:00:00", "6:00:00", "9:00:00", "12:00:00", "15:00:00"]),
    ],
)
def test_the_axis_has_a_few_round_times(seconds, labels):
    chart = timelines.timeline_chart("Play", Timelines([], [Timeline("a", seconds, {})], []))
    assert list(chart.drawings[0].ticks) == labels
