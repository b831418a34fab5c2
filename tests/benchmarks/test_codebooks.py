"""Codebooks: their keys, their recordings and their windows."""

import itertools
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.codebooks import QUESTIONS, TOP, make_recording, write_codebook

import thinslice
from thinslice import InputError, load_benchmark
from thinslice.benchmarks.setfile.codebook import Codebook, CodebookQuestion, read_codebook_file
from thinslice.benchmarks.setfile.recordings import find_recordings
from thinslice.benchmarks.setfile.windows import windows_of
from thinslice.core.records import Scale, TimeSpan


@pytest.fixture(scope="module")
def recording(ffmpeg, tmp_path_factory):
    return make_recording(ffmpeg, tmp_path_factory.mktemp("recording") / "visit.mp4")


def spans(seconds, window, step=None):
    question = CodebookQuestion(id="notes", text="What happens?")
    codebook = Codebook(videos=["*"], window=window, step=step, questions=[question])
    return [(part.start, part.end) for part in windows_of(Path("v.mp4"), seconds, codebook)]


def found(folder, patterns, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    recordings = find_recordings(patterns, folder, Path("codebook.toml"))
    return {recording.name: recording.id for recording in recordings}


def test_every_question_is_asked_of_every_window(tmp_path, recording):
    benchmark = load_benchmark(write_codebook(tmp_path, recording))
    assert [(clip.id, clip.source, clip.span) for clip in benchmark.clips.values()][2:4] == [
        ("v1_4-5.4", "v1", TimeSpan(4, 5.4)),
        ("v2_0-2", "v2", TimeSpan(0, 2)),
    ]
    attention, warmth, *_ = benchmark.selected
    assert (len(benchmark.questions), benchmark.is_keyless) == (12, True)
    assert (attention.id, attention.tags["variable"]) == ("v1_0-2:attention", "attention")
    assert attention.wording.options[0].definition == "They look at one another."
    assert warmth.wording.scale == Scale(1, 5, "cold", "warm")
    assert list(warmth.wording.choices) == ["1", "2", "3", "4", "5"]


def test_a_whole_recording_is_one_window_with_an_end(tmp_path, recording):
    benchmark = load_benchmark(write_codebook(tmp_path, recording, 'videos = "visits"\n'))
    assert {name: clip.span for name, clip in benchmark.clips.items()} == {
        "v1": TimeSpan(0, 5.4),
        "v2": TimeSpan(0, 5.4),
    }


@pytest.mark.parametrize(
    ("seconds", "window", "step", "expected"),
    [
        (20, 10, None, [(0, 10), (10, 20)]),
        (20.03, 10, None, [(0, 10), (10, 20)]),
        (21, 10, None, [(0, 10), (10, 20), (20, 21)]),
        (0.4, 10, None, [(0, 0.4)]),
        (22, 10, 5, [(0, 10), (5, 15), (10, 20), (15, 22)]),
        (65, 10, 30, [(0, 10), (30, 40), (60, 65)]),
        (60.5, 10, 30, [(0, 10), (30, 40)]),
        (0.4, 0.1, None, [(0, 0.1), (0.1, 0.2), (0.2, 0.3), (0.3, 0.4)]),
    ],
)
def test_windows(seconds, window, step, expected):
    assert spans(seconds, window, step) == expected


@given(st.integers(1, 300_000), st.integers(100, 30_000), st.integers(100, 30_000))
def test_windows_lie_in_the_recording_and_leave_out_less_than_a_second(length, window, step):
    seconds, parts = length / 1000, spans(length / 1000, window / 1000, step / 1000)
    assert [round(1000 * start) for start, _ in parts] == list(range(0, step * len(parts), step))
    assert all(0 <= start < end <= seconds for start, end in parts)
    assert all(round(1000 * (end - start)) == window for start, end in parts[:-1])
    assert all(end < next_end for (_, end), (_, next_end) in itertools.pairwise(parts))
    assert seconds - parts[-1][1] < 1 + max(0, step - window) / 1000


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["v/*.mp4"], ["B", "a [1]"]),
        (["v\\*.MP4"], ["B", "a [1]"]),
        (["v"], ["B", "a [1]", "c"]),
        (["v/**/*.mp4"], ["B", "a [1]", "d"]),
        (["v/c.mov", "v/a [1].mp4", "v/*.mov"], ["c", "a [1]"]),
    ],
)
def test_what_videos_matches(tmp_path, patterns, names):
    files = "a [1].mp4", "B.MP4", "._a.mp4", "c.mov", "notes.txt", "deep/d.mp4"
    assert list(found(tmp_path, patterns, *(f"v/{name}" for name in files))) == names


def test_a_recording_keeps_its_id_when_its_name_gains_a_folder(tmp_path):
    assert found(tmp_path, ["*/cam.mp4"], "b/cam.mp4") == {"cam": "b_cam"}
    assert found(tmp_path, ["*/cam.mp4"], "a/cam.mp4") == {"a/cam": "a_cam", "b/cam": "b_cam"}
    ids = found(tmp_path, ["b/*.mp4", "a/*.mp4"])
    assert ids["b/cam"] == "cam" != ids["a/cam"]


def test_recordings_that_cannot_be_found_or_told_apart(tmp_path):
    with pytest.raises(InputError, match=r"'v/\*.avi', which matches no recording.* has a.mov, a"):
        found(tmp_path, ["v/*.avi"], "v/a.mp4", "v/a.mov")
    with pytest.raises(InputError, match="There is no folder"):
        found(tmp_path, ["w/*.mp4"])
    with pytest.raises(InputError, match="differ only in their endings"):
        found(tmp_path, ["v"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("window", "windw", "line 3: windw is not a setting; the nearest is window"),
        ("videos", "video", "the nearest is videos"),
        (
            "options",
            "option",
            r"questions \(item 1\).option is not a setting; the nearest is options",
        ),
        ("from", "form", "has form, which is not a setting; the nearest is from"),
        ("window = 2", "window = 0", "window is 0; give 0.1 seconds or more"),
        ("window = 2", "window = -5", "window is -5"),
        ("window = 2", "window = true", "window should be a number of seconds"),
        ("window = 2", "window = inf", "window should be a finite number"),
        ("window", "step", "a step but no window"),
        ('"warmth"', '" Attention"', "two questions have the id 'attention'"),
        ("neither", "Toy", "has 'toy' twice"),
        (', toy = "", neither = ""', "", "options has 1; give from 2 to 26"),
        ("to = 5", "to = 1", "make `to` the larger number"),
        ("to = 5", "to = 1000", "the limit is 201 points"),
        ("to = 5", "to = 4.5", "scale.to should be a valid integer"),
        ("3 =", "7 =", "has an anchor at 7"),
        ("scale =", 'options = ["a", "b"]\nscale =', "both options and a scale"),
        ("window = 2", 'transcript = "{name}.vtt"', "its only name is {recording}"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (tmp_path / "codebook.toml").write_text((TOP + QUESTIONS).replace(old, new))
    with pytest.raises(InputError, match=message):
        load_benchmark(tmp_path / "codebook.toml")


def test_options_may_be_a_list_of_texts_or_numbers(tmp_path):
    question = '[[questions]]\nid = "x"\ntext = "X?"\noptions = [0, 1, " many "]'
    (tmp_path / "codebook.toml").write_text(TOP + question)
    (read,) = read_codebook_file(tmp_path / "codebook.toml").questions
    assert [option.key for option in read.wording().choices.values()] == ["0", "1", "many"]


def test_too_many_windows_are_refused_before_any_is_made(tmp_path, ffmpeg):
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16:r=1/600:d=36000", tmp_path / "day.mp4")
    (tmp_path / "codebook.toml").write_text(f'videos = "day.mp4"\nwindow = 0.1\n{QUESTIONS}')
    with pytest.raises(InputError, match="720,000 questions about 360,000 windows; the limit"):
        load_benchmark(tmp_path / "codebook.toml")


def test_a_damaged_recording_is_named_and_can_be_left_out(tmp_path, recording):
    codebook = write_codebook(tmp_path, recording)
    (tmp_path / "visits" / "v1.mp4").write_bytes(recording.read_bytes()[:500])
    with pytest.raises(InputError, match=r"(?s)--skip-bad-rows.*v1.mp4 cannot be read"):
        load_benchmark(codebook)
    assert load_benchmark(codebook, skip_bad_rows=True).counts()["sources"] == 1
    checked = thinslice.check(codebook)
    (finding,) = checked.findings
    assert not checked.ok and "v1.mp4 cannot be read" in finding.message


def test_sound_alone_is_coded_but_not_among_videos(tmp_path, recording, ffmpeg):
    ffmpeg("-i", recording, tmp_path / "call.wav")
    codebook = write_codebook(tmp_path, recording, 'videos = "."\nwindow = 2\n', files=[])
    benchmark = load_benchmark(codebook)
    assert (benchmark.rules.default_inputs, len(benchmark.clips)) == (("audio",), 3)
    outcome = thinslice.run(benchmark, "baseline:random", tmp_path / "run")
    assert outcome.statuses == {"answered": 6}
    shutil.copy(recording, tmp_path)
    with pytest.raises(InputError, match=r"call\.wav has only sound"):
        load_benchmark(codebook)
