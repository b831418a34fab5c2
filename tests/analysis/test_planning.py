"""`study plan`: the raters for a reliable mean, and the design for a difference in accuracy."""

import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit

import thinslice
from thinslice.analysis.planning import simulation
from thinslice.stats.power import Contrast, Design, Variation

KEYED = "rater_id,question_id,modality,response,correct,rt_ms"


@pytest.fixture(autouse=True)
def quick_simulation(monkeypatch):
    monkeypatch.setattr(simulation, "MOST_STUDIES", simulation.FEWEST_STUDIES)


@pytest.fixture
def table(tmp_path):
    def write(header, rows, name="pilot.csv"):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


def keyed_rows(ease, raters=24, modality="video", seed=0):
    """Each rater answers every other question, in 20 s."""
    rng = np.random.default_rng(seed)
    for rater in range(raters):
        skill = rng.normal(0, 0.3)
        for clip in range(rater % 2, len(ease), 2):
            right = int(rng.random() < expit(0.5 + skill + ease[clip]))
            yield [f"{modality}{rater}", f"q{clip}", modality, "BA"[right], right, 20_000]


EASE = np.random.default_rng(1).normal(size=64)


@pytest.fixture
def keyed(table):
    return table(KEYED, keyed_rows(EASE))


def test_long_gaps_needs_5_raters_for_awkward_and_3_for_topics(real, command):
    ratings = real / "ratings/long_gaps.csv"
    plans = json.loads(command("study", "plan", ratings, "--reliability", 0.9, "--json").stdout)
    raters = {name: plan["raters"] for name, plan in plans.items()}
    assert raters == {"awkward": 5, "connected": 6, "topics": 3, "laughter": 2, "gestures": 15}
    assert plans["awkward"]["raters_range"] == [3, 7]
    assert (
        plans["awkward"]["coefficient"]
        == thinslice.agreement(ratings).variables["awkward"].icc["2"]
    )
    shown = command("study", "plan", ratings, "--reliability", 0.9, "--seconds", 20).stdout
    assert "ratings_per_clip = 15\n  block_size = 100" in shown
    assert "15 raters and 500 minutes" in shown


def test_shrout_and_fleiss_judges_reach_their_own_icc_2k(table):
    judged = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    path = table("item,a,b,c,d", [[f"t{n}", *row] for n, row in enumerate(judged)])
    of_four = thinslice.agreement(path).variables["rating"].icc["2k"]
    assert round(of_four, 2) == 0.62
    plans = [thinslice.plan_study(path, reliability=r) for r in (of_four, of_four + 1e-6)]
    assert [plan.variables["rating"].raters for plan in plans] == [4, 5]


def test_raters_of_different_clips_give_the_same_quantity(table):
    rng = np.random.default_rng(0)
    # The clips make 2 of the variance's 4, the raters 1 and the rest 1.
    clips, leniency = rng.normal(0, 2**0.5, 600), rng.normal(size=150)
    rows = [
        [f"c{clip}", f"r{rater}", round(clips[clip] + leniency[rater] + rng.normal(), 2)]
        for clip in range(600)
        for rater in rng.choice(150, 4, replace=False)
    ]
    plan = thinslice.plan_study(table("clip_id,rater,warmth", rows)).variables["warmth"]
    assert (plan.basis, plan.coefficient) == ("ICC(1)", pytest.approx(0.5, abs=0.05))
    assert plan.raters_range[0] <= 4 <= plan.raters_range[1]
    assert plan.study.block_size == 16


def test_each_kind_of_variable_and_no_model(table, command):
    rows = [
        [f"c{c}", rater, (c + (c % 7 == r)) % 2, "xyz"[(c + (c % 5 == r)) % 3], (c + r) % 2 + 2, 3]
        for c in range(30)
        for r, rater in enumerate(["anna", "ben", "model"])
    ]
    path = table("clip_id,rater,smiles,gaze,opposed,flat", rows)
    plans = json.loads(command("study", "plan", path, "--json").stdout)
    people = thinslice.agreement(path, raters=["anna", "ben"], kinds={"smiles": "scale"}).variables
    assert plans["smiles"]["coefficient"] == pytest.approx(people["smiles"].icc["2"])
    assert (plans["gaze"]["basis"], plans["gaze"]["coefficient"]) == ("alpha", people["gaze"].alpha)
    assert plans["gaze"]["pilot_raters"] == 2
    assert plans["opposed"]["raters"] is plans["flat"]["raters"] is None
    assert "no number of them" in plans["opposed"]["notes"][0]
    assert "do not vary" in plans["flat"]["notes"][0]
    assert "leaves out model" in " ".join(command("study", "plan", path).stdout.split())


def test_a_keyed_pilot_gives_settings_minutes_and_a_simulation(keyed, command):
    plan = json.loads(command("study", "plan", keyed, "--json").stdout)["correct"]
    study = plan["study"]
    assert (plan["comparison"], plan["difference"], plan["power"]) == ("groups", 0.1, 0.8)
    assert (study["block_size"], study["groups"], study["seconds_per_trial"]) == (32, 2, 20)
    assert study["total_raters"] == 2 * np.ceil(plan["clips"] * plan["raters"] / 32)
    assert study["minutes"] == np.ceil(study["total_raters"] * 32 / 3)
    assert plan["simulated_power"] == pytest.approx(plan["expected_power"], abs=0.08)
    shown = command("study", "plan", keyed).stdout
    assert f"ratings_per_clip = {plan['raters']}\n" in shown
    assert max(len(line) for line in shown.splitlines() if str(keyed) not in line) <= 80
    assert command("study", "plan", keyed).stdout == shown


@pytest.mark.parametrize("comparison", ["groups", "chance", "model"])
@pytest.mark.parametrize(("accuracy", "together"), [(0.6, 1), (0.88, 4)])
def test_the_simulation_bears_out_the_formula(comparison, accuracy, together, monkeypatch):
    monkeypatch.setattr(simulation, "MOST_STUDIES", 1000)
    shares = Variation(
        clips=0.2, recordings=0.1, raters=0.04, clips_per_recording=together, correlation=0.5
    )
    contrast = Contrast(comparison, accuracy, accuracy - 0.08, shares)
    design = Design(160, 4, 16)
    simulated = simulation.simulate(contrast, design)
    assert simulated.power == pytest.approx(contrast.power(design), abs=0.06)
    assert 0.025 < simulated.false_alarms < 0.075


def test_clips_that_are_hard_in_both_modalities_need_fewer(table):
    def planned(other_ease):
        rows = [*keyed_rows(EASE, 40), *keyed_rows(other_ease, 40, "audio", seed=2)]
        return thinslice.plan_study(table(KEYED, rows)).accuracy

    same, unrelated = planned(EASE), planned(EASE[::-1])
    assert same.variation.correlation > 0.8 > 0.3 > unrelated.variation.correlation
    assert same.fewest_clips < unrelated.fewest_clips


def test_a_pilot_near_the_ceiling_needs_more_clips_against_chance_than_its_shares_say(table):
    plan = thinslice.plan_study(table(KEYED, keyed_rows(1.5 * EASE + 2.5)), compare="chance")
    as_measured = Contrast("chance", 0.6, 0.5, plan.accuracy.variation)
    assert plan.accuracy.pilot_accuracy > 0.85
    assert plan.accuracy.fewest_clips > 1.2 * as_measured.fewest_clips(0.8)


def test_clips_of_one_recording_count_for_less(table, tmp_path):
    rows = list(keyed_rows(np.repeat(EASE[:16], 4)))
    apart = thinslice.plan_study(table(KEYED, rows), compare="chance").accuracy
    with_videos = [[*row, f"v{int(row[1][1:]) // 4}"] for row in rows]
    named = table(f"{KEYED},recording", with_videos, "named.csv")
    together = thinslice.plan_study(named, compare="chance").accuracy
    assert together.variation.clips_per_recording == 4
    assert together.fewest_clips > 3 * apart.fewest_clips

    table(
        "id,video,q,a,b,key",
        [[f"q{n}", f"v{n // 4}", "?", "x", "y", "A"] for n in range(64)],
        "q.csv",
    )
    (tmp_path / "set.toml").write_text(
        'title = "Set"\ntable = "q.csv"\nvideo = "{video}.mp4"\n[columns]\nid = "id"\n'
        'question = "q"\noptions = ["a", "b"]\nanswer = "key"\n'
    )
    for how in ("set_file", "data"):
        by_set = thinslice.plan_study(
            tmp_path / "pilot.csv", compare="chance", **{how: tmp_path / "set.toml"}
        )
        assert by_set.accuracy.variation == together.variation
    as_source = thinslice.plan_study(tmp_path / "pilot.csv", tmp_path / "set.toml")
    assert as_source.accuracy.variation == together.variation


def test_marks_are_read_however_they_are_written(keyed, table):
    expected = thinslice.plan_study(keyed).accuracy
    rows = [
        [r, q, ["FALSE", "yes"][right], "a", said, ms]
        for r, q, _, said, right, ms in keyed_rows(EASE)
    ]
    rows += [["model", "q1", "yes", "a", "A", 1], ["video0", "q1", "NA", "a", "", "NA"]]
    path = table("Subject,Stimulus,hit,truth,said,latency", rows, "other.csv")
    for columns in ({"correct": "hit"}, {"key": "truth", "response": "said"}):
        plan = thinslice.plan_study(path, columns=columns | {"rt_ms": "latency"})
        assert plan.accuracy == expected
        assert "left out of the accuracy: 1." in plan.notes[-1]


def test_one_raters_long_break_does_not_move_the_minutes(table):
    rows = list(keyed_rows(EASE))
    rows[0][-1] = 9_000_000
    assert thinslice.plan_study(table(KEYED, rows)).accuracy.study.seconds_per_trial == 20


@pytest.mark.parametrize("written", ['"24,752"', "24.752", "3"])
def test_times_that_cannot_be_milliseconds_are_left_out(table, written):
    plan = thinslice.plan_study(table(KEYED, [[*row[:-1], written] for row in keyed_rows(EASE)]))
    assert plan.accuracy.study.minutes is None
    assert "too short for a trial" in plan.notes[-1]


def test_a_codebooks_export_is_planned_for_each_modality_and_key(table):
    header = "rater_id,question_id,clip_id,recording,start,end,modality,trial,variable,kind,"
    header += "response,rating,correct,rt_ms,decision_ms"
    rows = []
    for modality in ("audio", "video"):
        for rater, clip, _, response, right, ms in keyed_rows(EASE, 8, modality):
            trial = [clip, clip, 0, 2, modality, clip[1:]]
            for variable in ("gaze", "touch"):
                answer = [variable, "category", response, "", right, ms, 300]
                rows.append([rater, f"{clip}:{variable}", *trial, *answer])
    path = table(header, rows)
    both = thinslice.plan_study(path)
    assert list(both.variables)[:2] == ["gaze (audio)", "gaze (video)"]
    assert (both.study.groups, both.study.block_size, both.study.seconds_per_trial) == (2, 32, 20)
    assert both.accuracy is None
    assert "choose one with --variable" in both.notes[-1]
    gaze = thinslice.plan_study(path, variables=["gaze"]).accuracy
    assert (gaze.pilot_clips, gaze.pilot_raters, gaze.study.block_size) == (64, 16, 32)


def test_trials_without_clips_show_only_how_raters_differ(real):
    columns = {"key": "isold", "response": "sayold"}
    plan = thinslice.plan_study(real / "ratings/confcontr.csv", columns=columns).accuracy
    assert plan.pilot_accuracy == pytest.approx(0.69645, abs=1e-5)
    assert (plan.pilot_raters, plan.pilot_clips, plan.variation.clips) == (31, None, 0)
    assert "does not say which clip" in plan.notes[0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        *((f"--reliability={r}", "above 0 and under 1") for r in (0, 1, -1, 90, "nan", "inf")),
        ("--difference=5", "0.05 for 5 percentage points"),
        ("--difference=0.00001", "over 1,000,000 clips"),
        ("--power=80", "such as 0.8"),
        ("--correlation=2", "from 0 to 1"),
        ("--compare=people", "groups, chance or model"),
        ("--seconds=0", "above 0"),
        ("--block-size=0", "from 1 to"),
        ("--clips=15", "No number of raters can detect"),
        ("--clips=4", "needs clips from 10 recordings"),
        ("--column=correct=hit", "no table has it"),
        ("--column=correct=response", "row 2: response is"),
        ("--column=rt_ms=response", "or give --seconds"),
        ("--column=right=correct", "no column 'right' to map"),
    ],
)
def test_a_bad_goal_is_refused(keyed, command, flags, message):
    done = command("study", "plan", keyed, flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in " ".join(done.stderr.split())


def test_a_small_pilot_says_what_it_lacks(table, command):
    def refusal(*arguments):
        done = command("study", "plan", *arguments)
        assert done.returncode == 2
        return " ".join(done.stderr.split())

    rated = [
        [f"c{clip}", rater, 2 * clip + len(rater)] for clip in range(4) for rater in ("a", "bb")
    ]
    assert "too small to plan from" in refusal(table("clip_id,rater,warmth", rated[:4]))
    four = table("clip_id,rater,warmth", rated)
    assert "rough guess" in thinslice.plan_study(four).variables["warmth"].notes[0]
    assert "takes a pilot with a key" in refusal(four, "--difference", 0.1)

    two_raters = table(KEYED, [row for row in keyed_rows(EASE, 3) if row[0] != "video1"])
    plan = thinslice.plan_study(two_raters)
    assert (plan.accuracy, list(plan.variables)) == (None, ["response"])
    assert "video has 2 raters" in plan.notes[-1]
    assert "video has 2 raters" in refusal(two_raters, "--power", 0.9)
    all_right = table(KEYED, [[*row[:3], "A", 1, 5] for row in keyed_rows(EASE)])
    assert "only right answers" in refusal(all_right, "--compare", "chance")


def test_a_huge_study_is_planned_without_a_simulation(keyed):
    plan = thinslice.plan_study(keyed, difference=0.005).accuracy
    assert (plan.simulations, plan.simulated_power) == (0, None)
    assert "too large to simulate" in plan.notes[-1]


def test_planning_needs_no_extra():
    script = "import sys, thinslice.cli; thinslice.plan_study; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "thinslice.analysis.planning" in modules
    assert not {"fastapi", "uvicorn", "torch"}.intersection(modules)
