"""The page on a laptop, on a phone and on paper."""

import pytest
from playwright.sync_api import expect
from support.data import Scripted, nest_folder
from support.rater import serious_findings
from support.sets import clean_rows, dyad_folder, run_with_errors

import thinslice
from thinslice.report.chapter import Chapter, Folded
from thinslice.report.rendering import render_page
from thinslice.report.views.layout import Section, Table

LONG_NAME = "Qwen3_VL_235B_A22B_Instruct_FP8_frames_32_prompt_paper_seed_"
A4_TEXT_PIXELS = 680
CUT_OFF = """[...document.querySelectorAll("main :is(td, p, h2, h3, svg, select, summary span)")]
  .filter((each) => each.checkVisibility() && !each.closest(".stacked thead"))
  .filter((each) => each.getBoundingClientRect().right > innerWidth + 0.5
    || (each.matches("td, span") && each.scrollWidth > each.clientWidth + 1))
  .map((each) => each.outerHTML.slice(0, 80))"""
SMALLEST_TYPE = """Math.min(...[...document.querySelectorAll("td")]
  .map((cell) => parseFloat(getComputedStyle(cell).fontSize)))"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Two runs of 60 questions. One has 20 wrong; the other gives no letter to 20, all on age."""
    folder = tmp_path_factory.mktemp("reading")
    benchmark = thinslice.load_benchmark("nest", nest_folder(folder / "set", clean_rows(videos=10)))
    erring = run_with_errors(benchmark, folder / LONG_NAME, lambda q: "cause" in q.id)
    model = Scripted(lambda prompt: "Hm." if "age" in prompt.question_id else "A")
    mumbling = thinslice.run(
        benchmark, model, folder / "mumbling", thinslice.Settings(inputs="none")
    )
    return thinslice.write_report([erring, mumbling.folder], folder / "report.html")


@pytest.fixture
def tables(tmp_path):
    """A page with tables of 2, 13 and 40 numbers in each of 20 rows. The widest is folded."""

    def section(numbers):
        columns = ["Inputs", "Run", *(f"Kind {place}" for place in range(numbers))]
        rows = [["video", f"{LONG_NAME}{row}", *["61.5"] * numbers] for row in range(20)]
        return Section(f"{numbers} numbers", [Table(columns, rows, text_columns=2)])

    chapter = Chapter("Tables", [section(2), section(13), Folded("More", [section(40)])])
    return page_of([chapter], tmp_path)


def page_of(chapters, folder):
    path = folder / "page.html"
    path.write_text(render_page([], media_limit=None, chapters=chapters, note=""), "utf-8")
    return path


def unfold(page):
    for summary in page.locator(".folded > summary").all():
        summary.click()
    page.evaluate("new Promise(requestAnimationFrame)")


def lay_out_for_paper(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_PIXELS, "height": 1000})


def test_the_page_opens_with_every_alarm_and_then_each_finding(visit, tmp_path):
    chapters = [
        Chapter("One", [], finding=["A leads.", "It is real."]),
        Chapter("Two", [], finding=["B leads."], alarms=["<b>Beware."]),
        Chapter("Runs", []),
    ]
    page = visit(page_of(chapters, tmp_path))
    expect(page.locator("main > :first-child > *")).to_have_text(
        ["The finding", "<b>Beware.", "One", "A leads. It is real.", "Two", "B leads."]
    )


@pytest.mark.parametrize("width", [1280, 375])
def test_a_report_is_whole_and_accessible_on_a_screen(visit, report, width):
    page = visit(report)
    page.set_viewport_size({"width": width, "height": 800})
    unfold(page)
    page.click("#answers summary")
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert serious_findings(page) == []


def test_a_report_is_whole_on_paper(visit, report):
    page = visit(report)
    page.select_option("#outcome", "wrong")
    lay_out_for_paper(page)
    assert page.evaluate(CUT_OFF) == []
    expect(page.get_by_text("Reporting checklist: mumbling")).to_be_visible()
    expect(page.get_by_text("Only: wrong")).to_be_visible()


@pytest.mark.parametrize("width", [1280, 700, 375])
def test_wide_tables_keep_every_column_in_legible_type(visit, tables, width):
    page = visit(tables)
    page.set_viewport_size({"width": width, "height": 800})
    unfold(page)
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(SMALLEST_TYPE) >= 12


def test_on_paper_only_the_widest_table_is_stacked(visit, tables):
    page = visit(tables)
    page.set_viewport_size({"width": 375, "height": 800})
    lay_out_for_paper(page)
    assert page.evaluate(CUT_OFF) == []
    expect(page.locator("section:has(.stacked) h3")).to_have_text(["40 numbers"])


def test_printing_unfolds_the_page_and_leaves_it_as_it_was(visit, tables):
    page = visit(tables)
    page.evaluate("void (onbeforeprint = () => unfolded = !!document.querySelector('[open]'))")
    page.pdf(format="A4")
    assert page.evaluate("unfolded")
    expect(page.locator("[open]")).to_have_count(0)


def test_a_stacked_row_leads_with_its_name_and_labels_its_numbers(visit, tmp_path):
    table = Table(
        ["Inputs", "Run", *["Accuracy", "Difference"] * 4],
        [["video", name, *["61.5", "+1.0"] * 4] for name in ("one", "two")],
        text_columns=2,
        column_groups=["", "", *(f"{frames} frames" for frames in (1, 1, 2, 2, 4, 4, 8, 8))],
        row_groups=["People", "Models"],
        bold={(1, 2)},
    )
    page = visit(page_of([Chapter("Sweep", [Section("Frames", [table])])], tmp_path))
    expect(page.locator("[scope=colgroup]")).to_have_text([f"{n} frames" for n in (1, 2, 4, 8)])
    expect(page.locator("[scope=rowgroup]")).to_have_text(["People", "Models"])
    page.set_viewport_size({"width": 375, "height": 800})
    expect(page.locator(".stacked .row-name")).to_have_text(["one", "two"])
    best = page.locator("tr:has-text('two') td:has(strong)")
    expect(best).to_have_attribute("data-label", "1 frames: Accuracy")


def test_wrong_includes_replies_that_chose_nothing(visit, report):
    page = visit(report)
    page.select_option("#run", "mumbling")
    page.select_option("#outcome", "wrong")
    score = thinslice.score(report.parent / "mumbling")
    expect(page.locator("#count")).to_contain_text(f"of {round(60 * (1 - score.accuracy))} answers")
    page.select_option("#subtype", "age")
    expect(page.locator("#answers [data-outcome]")).to_have_text(["unparsed"] * 20)
    page.click("#answers summary")
    expect(page.locator("#answers dl")).to_contain_text("counts as wrong")


def test_a_reply_that_the_score_leaves_out_is_not_wrong(visit, tmp_path):
    model = Scripted(lambda prompt: "Hm." if prompt.question_id < "sample_010" else "A")
    settings = thinslice.Settings(inputs="none")
    run = thinslice.run(dyad_folder(tmp_path / "set"), model, tmp_path / "run", settings)
    page = visit(thinslice.write_report([run], tmp_path / "report.html"))
    page.click("#answers summary")
    expect(page.locator("#answers dl")).to_contain_text("left out of the accuracy")
    page.select_option("#outcome", "wrong")
    wrong = round(86 * (1 - thinslice.score(run).accuracy))
    expect(page.locator("#count")).to_contain_text(f"of {wrong} answers")


@pytest.mark.parametrize("way", ["another page", "the menu", "reloading"])
def test_the_controls_and_the_list_come_back_together(visit, report, tables, way):
    page = visit(report)
    page.select_option("#outcome", "right")
    page.fill("#search", "_")
    page.click("#next")
    count, listed = page.inner_text("#count"), page.inner_text("#answers")
    assert count.startswith("26–")
    if way == "reloading":
        page.reload()
    else:
        page.click("nav a") if way == "the menu" else page.goto(tables.as_uri())
        page.go_back()
    expect(page.locator("#count")).to_have_text(count)
    assert page.inner_text("#answers") == listed
    assert (page.input_value("#outcome"), page.input_value("#search")) == ("right", "_")


def test_back_undoes_one_filter_at_a_time(visit, report):
    page = visit(report)
    page.select_option("#run", "mumbling")
    page.locator("#search").press_sequentially("cause")
    expect(page.locator("#count")).to_contain_text("of 20 answers")
    page.go_back()
    expect(page.locator("#count")).to_contain_text("of 60 answers")
    expect(page.locator("#search")).to_have_value("")
    page.go_back()
    expect(page.locator("#count")).to_contain_text("of 120 answers")
    expect(page.locator("#run")).to_have_value("")
