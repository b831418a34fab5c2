import csv

import pytest
from scipy.stats import spearmanr
from support import lens as made
from support.lens import CUES
from support.sets import write_csv

import thinslice

MARKUP = "<img src=x onerror=alert(1)> 'and' a name far too long for a phone's narrow screen"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A page on a run, ratings and three slices of cues, with its exports."""
    folder = tmp_path_factory.mktemp("cue_page")
    rows = [row | {MARKUP: place % 7} for place, row in enumerate(made.sliced_rows())]
    cues = write_csv(folder / "cues.csv", rows)
    run = made.run_on(made.make_set(folder / "set"), folder / "loud", CUES["volume"])
    ratings = made.write_ratings(folder / "ratings.csv", CUES["laughter"], modality=MARKUP)
    thinslice.write_report(
        [run], folder / "report.html", cues=cues, ratings=ratings, export=folder / "exports"
    )
    return folder


def test_the_chapter_has_a_chart_for_each_respondent_and_the_curve(lab, visit):
    page = visit(lab / "report.html")
    assert page.locator("h2").all_inner_texts()[-3:] == ["Cues", "Runs", "Questions"]
    titles = [chart.get_attribute("aria-label") for chart in page.locator("figure.small").all()]
    assert titles[0].startswith("Validity and use: Human crowd")
    assert titles[1:] == ["Validity and use: loud", "Held-out AUC", "Held-out balanced accuracy"]


def test_a_dot_stands_at_its_use_and_a_bar_ends_at_its_validity(lab, visit):
    chart = visit(lab / "report.html").locator('figure[aria-label="Validity and use: loud"]')
    lens = thinslice.cue_lens(lab / "cues.csv", [lab / "loud"])
    bar = chart.locator('.mark-rect [aria-label*="cue: laughter"]').bounding_box()
    dot = chart.locator('.mark-symbol [aria-label*="cue: volume"]').bounding_box()
    pixels_to_one = bar["width"] / lens.validity["laughter"].r
    drawn = (dot["x"] + dot["width"] / 2 - bar["x"]) / pixels_to_one
    assert drawn == pytest.approx(lens.respondents[0].use["volume"].r, abs=0.02)


def test_the_charts_fit_a_phone_unshrunk_and_names_stay_text(lab, visit):
    page = visit(lab / "report.html")
    page.set_viewport_size({"width": 375, "height": 700})
    for chart in page.locator("figure.small svg").all():
        assert chart.bounding_box()["width"] == float(chart.get_attribute("width"))
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.get_by_role("cell", name="<img").count() > 0
    assert page.locator("main img").count() == 0


def test_the_tables_and_charts_are_exported(lab):
    with (lab / "exports/tables/use-by-loud-cue.csv").open(encoding="utf-8-sig") as file:
        uses = {row["Cue"]: row["Use"] for row in csv.DictReader(file)}
    assert float(uses["volume"]) == pytest.approx(
        spearmanr(CUES["volume"], CUES["volume"] > 0).statistic
    )
    assert (lab / "exports/charts/held-out-auc.svg").read_text().startswith("<svg")


def test_cues_and_labels_make_a_page_without_runs(tmp_path, command, visit):
    cues = write_csv(tmp_path / "cues.csv", made.cue_rows())
    labels = write_csv(tmp_path / "labels.csv", made.label_rows())
    command("report", "--cues", cues, "--labels", labels, "--out", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.locator("h2").all_inner_texts() == ["The finding", "Cues"]
    assert page.locator("figure").get_attribute("aria-label") == "Validity of each cue"


def test_a_page_says_why_it_has_no_curve(lab, tmp_path):
    few = write_csv(tmp_path / "few.csv", [r for r in made.sliced_rows() if r["dyad_id"] < "d08"])
    page = thinslice.write_report([], tmp_path / "page.html", cues=few, labels=lab / "set")
    assert "It is not drawn. At the slice 10 s: Too few dyads" in page.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give at least one run folder"),
        (("loud", "--labels", "set"), "--labels is for a table of cues"),
        (("--cues", "cues.csv", "--labels", "set", "--with-media"), "takes no --against"),
    ],
)
def test_flags_that_would_be_ignored_are_refused(lab, command, monkeypatch, arguments, message):
    monkeypatch.chdir(lab)
    result = command("report", *arguments, "--out", "other.html")
    assert result.returncode == 2
    assert message in " ".join(result.stderr.split())
