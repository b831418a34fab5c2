import csv
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect
from support.data import Scripted, edit_question, oracle
from support.sets import dyad_folder, run_with_errors, write_csv

import thinslice
from thinslice import Settings, load_benchmark

MARKUP = "</script><img src=x onerror=alert(1)><script>alert(2)</script><!--"


@pytest.fixture
def runs(scenes, tmp_path):
    edit_question(scenes, "O_0001", question_id=f"O_{MARKUP}")
    edit_question(scenes, "C1_0001", subtype="=1+1|<i>&_")
    benchmark, settings = load_benchmark("nest", scenes), Settings(frames=2)
    model = Scripted(lambda p: "A" if p.choices else f"<think>Who plays?</think>{MARKUP}", MARKUP)
    hostile = thinslice.run(benchmark, model, tmp_path / "@<b>x", settings).folder
    thinslice.judge(hostile, Scripted(lambda _: "2"), metrics=["similarity"])
    return [run_with_errors(benchmark, tmp_path / "good", lambda q: "C1" in q.id), hostile]


def test_markup_stays_text_and_the_browser_filters(visit, runs, tmp_path):
    page = visit(thinslice.write_report(runs, tmp_path / "report.html"))
    assert page.locator("img, video, b, i").count() == 0
    assert page.locator("figure").count() == 2
    expect(page.locator("#count")).to_have_text("1–25 of 96 answers")
    page.click("#next")
    expect(page.locator("#count")).to_have_text("26–50 of 96 answers")
    page.select_option("#run", label="good")
    page.select_option("#outcome", label="wrong")
    expect(page.locator("#answers details")).to_have_count(5)
    page.select_option("#run", label="@<b>x")
    page.select_option("#outcome", label="all")
    page.fill("#search", "o_</SCRIPT")
    page.click("#answers summary")
    for text in (
        "Describe the interaction",
        "Who plays?",
        MARKUP,
        "and Blue",
        "similarity: 2 of 3",
    ):
        expect(page.locator("#answers dl")).to_contain_text(text)
    checklist = page.locator("details", has_text="Reporting checklist: @<b>x")
    for text in (
        "2 evenly spaced, at most 768 px",
        "nothing is guessed",
        "mostly right",
        "SHA-256",
    ):
        expect(checklist).to_contain_text(text)


def test_pictures_appear_only_with_media(visit, runs, tmp_path, command):
    command("report", runs[1], "--out", tmp_path / "shared.html")
    assert ";base64," not in (tmp_path / "shared.html").read_text()
    command("report", runs[1], "--out", tmp_path / "own.html", "--with-media")
    page = visit(tmp_path / "own.html")
    page.click("#answers summary")
    expect(page.locator("#answers img")).to_have_count(2)
    expect(page.locator("#answers img").first).to_have_js_property("naturalWidth", 240)
    expect(page.locator("#answers video")).to_have_js_property("duration", 6)


def test_dyads_bias_transcripts_and_predictions(tmp_path):
    benchmark = dyad_folder(tmp_path / "data")
    run = run_with_errors(
        benchmark, tmp_path / "r", lambda q: q.id < "sample_030", inputs="transcript"
    )
    text = thinslice.write_report([run], tmp_path / "r.html", export=tmp_path / "out").read_text()
    assert "Sensitivity against bias" in text
    assert "private words" not in text
    predictions = tmp_path / "out" / "predictions" / "r.csv"
    assert predictions.read_text().startswith("sample_id,prediction\nsample_000,stranger\n")
    assert thinslice.score_predictions(benchmark, predictions).by == thinslice.score(run).by


def test_exports_are_inert(runs, scenes, tmp_path, command):
    arguments = (
        "--model",
        "baseline:random",
        "--frames",
        2,
        "--limit",
        12,
        "--out",
        tmp_path / "audit",
    )
    assert command("audit", "nest", "--data", scenes, *arguments).returncode == 0
    out = tmp_path / "out"
    command(
        "report", *runs, "--out", out / "r.html", "--export", out, "--audit", tmp_path / "audit"
    )
    tables = [path.read_text("utf-8-sig") for path in out.glob("tables/*.csv")]
    cells = {cell for text in tables for row in csv.reader(text.splitlines(True)) for cell in row}
    assert {"'=1+1|<i>&_", "'@<b>x", "shuffled frames"} <= cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)
    assert r"=1+1\|\<i\>\&\_" in (out / "tables/cartoon-scenes-oracle-by.md").read_text()
    assert (
        r"\textless{}i\textgreater{}\&\_ &"
        in (out / "tables/cartoon-scenes-oracle-by.tex").read_text()
    )
    charts = [ElementTree.parse(path).getroot().tag for path in out.glob("charts/*.svg")]
    assert charts == ["{http://www.w3.org/2000/svg}svg"] * 2


def test_a_report_needs_no_data_folder_and_survives_a_failed_run(scenes, tmp_path):
    shutil.rmtree(scenes / "videos")
    run = thinslice.run(load_benchmark("nest", scenes), Scripted(), tmp_path / "run")
    shutil.rmtree(scenes)
    assert (
        "48 questions are excluded"
        in thinslice.write_report([run], tmp_path / "r.html").read_text()
    )


def test_a_blind_sets_key_is_used_throughout(dyads, tmp_path):
    key = tmp_path / "key.json"
    blind = thinslice.build_blind(load_benchmark("friendbench", dyads), tmp_path / "blind", key)
    unlocked = load_benchmark("friendbench", blind, key=key)
    public = load_benchmark("friendbench", blind)
    run = thinslice.run(public, oracle(unlocked), tmp_path / "run", Settings(arm="text"))
    ratings = [
        {"rater_id": "R1", "sample_id": question.id, "modality": "text", "response": "familiar"}
        for question in public.questions
    ]
    write_csv(blind.folder / "ratings" / "human_ratings.csv", ratings)
    page = thinslice.write_report([run], tmp_path / "r.html", key=key).read_text()
    for text in ("Human crowd", "+50.0", "100.0%", "shortcuts in the questions"):
        assert text in page
    with pytest.raises(thinslice.InputError, match="Give --key"):
        thinslice.write_report([run], tmp_path / "r.html")
    assert thinslice.answer_table(run)["correct"].null_count() == 8
    assert thinslice.answer_table(run, key=key)["correct"].sum() == 8
