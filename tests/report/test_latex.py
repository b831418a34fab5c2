"""Tables as LaTeX, set by pdflatex."""

import random
import re

import pytest
from support.papers import compiled

from thinslice.report.exports import as_latex
from thinslice.report.exports.latex_fitting import heading_lines, panels_of
from thinslice.report.exports.latex_text import escaped
from thinslice.report.views.layout import Table, percent, percent_range, points

LONG_NAME = "Qwen3-VL-8B-Instruct_video_32frames_reasoned_look_closely_s0"
ALPHABET = "aW m-_/\\{}$&#^~%<>|[]*`\"'!?\n\t\x00\x7f\u200béệąßΔκ猫к🙂–−→"
# Logs how much each tabular is shrunk. A table that is too wide would otherwise always "fit".
MEASURE = r"""\let\plainbox\resizebox
\renewcommand\resizebox[3]{\sbox0{#3}\typeout{NATURAL \the\wd0}\plainbox{#1}{#2}{#3}}
"""
TEXT_WIDTH, FONT_SIZE = 345, 9


def scores(runs=20, measures=7):
    cells = [percent(1.0), percent_range((0.999, 1.0))]
    rows = [[f"{LONG_NAME}{run}", *(cells * measures)] for run in range(runs)]
    headings = [name for at in range(measures) for name in (f"Measure {at}", "95% CI")]
    return Table(["Run", *headings], rows)


def random_table(rng):
    def text(most):
        return "".join(rng.choices(ALPHABET, k=rng.randint(0, most)))

    words, numbers, count = rng.randint(1, 3), rng.randint(0, 9), rng.randint(0, 8)
    rows = [
        [*(text(60) for _ in range(words)), *(points(rng.uniform(-1, 1)) for _ in range(numbers))]
        for _ in range(count)
    ]
    groups = [rng.choice(["", "]x", "猫 &"]) for _ in range(words + numbers)]
    return Table(
        [text(20) for _ in groups],
        rows,
        words,
        column_groups=rng.choice([(), groups]),
        row_groups=rng.choice([(), sorted(rng.choice(["", "*[a]", "%"]) for _ in rows)]),
        bold={(0, 0), (1, words)},
    )


SHAPES = {
    "wide": scores(),
    "tall": scores(runs=300, measures=1),
    "unbroken": Table(["Run", "Score"], [["W" * 200, "1"], ["0" * 64, "2"]]),
    "prose": Table(["Item", "This run"], [["Template", "Answer with a letter. " * 600]], 2),
    "long headings": Table(["Run", *["Looks at each other's faces"] * 12], [["a", *"1" * 12]]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_table_fits_the_page_and_can_still_be_read(name, tmp_path):
    log = compiled(MEASURE + as_latex(SHAPES[name]), tmp_path)
    assert "Overfull" not in log
    widest = max(map(float, re.findall(r"NATURAL ([\d.]+)pt", log)))
    assert FONT_SIZE * TEXT_WIDTH / widest >= 6


def test_a_full_width_table_fits_within_a_paragraph_too(tmp_path):
    table = Table(["Run", *["Score"] * 12], [["猫", *["100.0%"] * 12]])
    assert "Overfull" not in compiled("\\noindent" + as_latex(table), tmp_path)


def test_a_table_in_parts_says_how_to_place_it():
    assert "outside a float" in as_latex(SHAPES["tall"]).replace("\n% ", " ")
    assert "parts" not in as_latex(SHAPES["unbroken"])


@pytest.mark.parametrize("heading", ["Judge strict-464162d1", "Judge Qwen3-32B-0a1b2c3d"])
def test_a_heading_breaks_only_at_spaces_and_after_hyphens(heading):
    lines = heading_lines(heading, ems=3)
    assert len(lines) > 1
    assert " ".join(lines).replace("- ", "-") == heading


def test_a_bare_tabular_is_seen_to_run_off_the_page(tmp_path):
    assert "Overfull" in compiled(rf"\begin{{tabular}}{{l}}{'W' * 60}\end{{tabular}}", tmp_path)


@pytest.mark.parametrize("options", ["", "twocolumn,12pt"])
def test_any_text_compiles_in_a_float_and_stays_within_it(options, tmp_path):
    rng = random.Random(0)
    tables = [as_latex(random_table(rng), ["a\n\\stop\r\\stop"]) for _ in range(25)]
    floats = (f"\\begin{{table}}\\centering\n{one}\\end{{table}}\\clearpage" for one in tables)
    log = compiled("\n".join(floats), tmp_path, options)
    assert "Overfull" not in log
    assert "Missing character" not in log
    assert int(re.search(r"\((\d+) pages", log)[1]) >= len(tables)


def test_a_divided_table_loses_no_cell_and_keeps_intervals_by_their_scores():
    table = scores(runs=60)
    panels = list(panels_of(table))
    shown = [(line.place, c.place) for p in panels for line in p.lines for c in p.columns[1:]]
    assert sorted(shown) == [(row, column) for row in range(60) for column in range(1, 15)]
    assert {panel.columns[0].place for panel in panels} == {0}
    assert {table.columns[panel.columns[-1].place] for panel in panels} == {"95% CI"}


def test_a_new_page_names_the_run_again():
    rows = [["a run" if row == 0 else "", f"measure {row}", "1"] for row in range(60)]
    first, second = panels_of(Table(["Run", "Measure", "Score"], rows, 2))
    assert [line.cells[0] for line in second.lines[:2]] == ["a run", ""]
    assert len(first.lines) + len(second.lines) == 60


def test_groups_bold_and_minus_signs():
    table = Table(
        ["Model", "A", "B"],
        [["people", "9", "9"], ["m-1", "1", points(-0.02)]],
        column_groups=["", "Both", "Both"],
        row_groups=["", "Models"],
        bold={(1, 1)},
    )
    assert as_latex(table).partition("\\toprule\n")[2].splitlines()[:9] == [
        r"\multicolumn{1}{c}{} & \multicolumn{2}{c}{Both} \\",
        r"\cmidrule(l){2-3}",
        r"Model & A & B \\",
        r"\midrule",
        r"people & 9 & 9 \\",
        r"\midrule",
        r"\multicolumn{3}{@{}l@{}}{\itshape Models} \\",
        r"m-1 & \textbf{1} & $-$2.0 \\",
        r"\bottomrule",
    ]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("--frames", "-{}-frames"),
        ('say "no"', "say ``no''"),
        ("Zoe\u0308 κ", r"Zo\"{e} $\kappa$"),
        ("猫", r"\unicodeor{猫}{[U+732B]}"),
    ],
)
def test_text_stays_text(text, latex):
    assert escaped(text) == latex
