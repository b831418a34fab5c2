import itertools

from hypothesis import given
from hypothesis import strategies as st
from support.coded_runs import QUESTIONS, codebook, coded_run

from thinslice.analysis.scoring.runs import open_runs
from thinslice.analysis.timelines import Spell, spells_of, timelines_of


@given(
    st.lists(st.sampled_from(["a", "b", None]), min_size=1), st.integers(1, 5), st.integers(1, 5)
)
def test_each_moment_shows_the_nearest_window_that_covers_it(values, length, step):
    windows = [Spell(n * step, n * step + length, value) for n, value in enumerate(values)]
    spells = spells_of(reversed(windows))
    for one, following in itertools.pairwise(spells):
        assert one.end < following.start or (
            one.end == following.start and one.value != following.value
        )
    for quarter in range(1, 4 * windows[-1].end, 2):
        time = quarter / 4
        covering = [window for window in windows if window.start < time < window.end]
        covering.sort(key=lambda window: abs(window.start + length / 2 - time))
        shown = [spell.value for spell in spells if spell.start < time < spell.end]
        assert shown == [window.value for window in covering[:1] if window.value]


def gaze_in(timelines):
    tracks = timelines.recordings[0].tracks["gaze"]
    return [(track.name, track.is_run, track.spells) for track in tracks]


def test_runs_stand_above_coders_or_above_the_key_once_their_files_are_gone(ffmpeg, tmp_path):
    coding = tmp_path / "anna.csv"
    coding.write_text("recording,tier,coder,start,end,text\na,gaze,Anna,0,4.2,face\n")
    book = codebook(tmp_path, 'window = 2\nannotations = "anna.csv"')
    run = coded_run(book, tmp_path / "run", {("gaze", 4): "?"})
    of_run = ("run", True, [(0, 4, "toy"), (6, 7, "toy")])

    timelines = timelines_of(open_runs([run]))
    assert [variable.name for variable in timelines.variables] == ["gaze", "warmth"]
    assert timelines.recordings[0].seconds == 7
    assert gaze_in(timelines) == [of_run, ("Anna", False, [(0, 4, "face")])]

    coding.unlink()
    timelines = timelines_of(open_runs([run]))
    assert gaze_in(timelines) == [of_run, ("The key", False, [(0, 4, "face")])]
    assert "stored key is shown" in timelines.notes[0]


def test_codes_of_an_earlier_codebook_keep_a_place(ffmpeg, tmp_path):
    first = coded_run(codebook(tmp_path), tmp_path / "first", {("warmth", 0): "-1"})
    narrower = QUESTIONS.replace("from = -1", "from = 0")
    second = coded_run(codebook(tmp_path, questions=narrower), tmp_path / "second")
    _, warmth = timelines_of(open_runs([first, second])).variables
    assert [option.key for option in warmth.options] == ["-1", "0", "1", "2"]
