"""What `--with-media` puts on the page, and what it says of the rest."""

import shutil

import pytest
from playwright.sync_api import expect
from support.data import Scripted

import thinslice
from thinslice.analysis.scoring.pairing import open_pairing
from thinslice.report import previews


def run_on(scenes, out, **settings):
    benchmark = thinslice.load_benchmark("nest", scenes)
    return thinslice.run(benchmark, Scripted(), out, thinslice.Settings(**settings)).folder


def previews_of(*folders, limit):
    return previews.previews_of(open_pairing(folders, None, None).runs, limit)


def with_frames(found):
    return [key for key, preview in found.of_clips.items() if preview.frames]


def test_the_page_has_every_frame_with_its_time_and_says_what_it_lacks(visit, scenes, tmp_path):
    benchmark, model = thinslice.load_benchmark("nest", scenes), Scripted()
    run = thinslice.run(benchmark, model, tmp_path / "run", thinslice.Settings(frames=32))
    out = thinslice.write_report([run], tmp_path / "r.html", with_media=True, media_limit=1)
    page = visit(out)
    page.click("#answers summary")
    times = [f"{seconds:.2f} s" for seconds in model.calls[0][0].frames.seconds]
    assert len(times) == 32
    expect(page.locator("#answers figcaption")).to_have_text(times)
    expect(page.locator("#answers img").last).to_have_js_property("naturalWidth", 240)

    reason = "are left out: the page stops at --media-limit 1."
    expect(page.get_by_text(f"The media of 4 clips {reason}")).to_be_visible()
    page.fill("#search", "C1_0005")
    page.click("#answers summary")
    expect(page.locator("#answers dl")).to_contain_text(f"The media {reason}")


def test_the_limit_counts_clips_and_shuffled_frames_keep_their_own_times(scenes, tmp_path):
    plain = run_on(scenes, tmp_path / "plain", frames=4)
    shuffled = run_on(scenes, tmp_path / "shuffled", frames=4, shuffle_frames=True)
    found = previews_of(plain, shuffled, limit=1)
    in_order, out_of_order = (found.of_clips[key] for key in with_frames(found))
    assert out_of_order.frames != in_order.frames
    assert set(out_of_order.frames) == set(in_order.frames)
    assert "shuffled" in out_of_order.note
    assert in_order.note == ""


@pytest.mark.parametrize("harm", ["remove", "change"])
def test_a_lost_video_is_named_and_takes_no_place(scenes, tmp_path, harm):
    run = run_on(scenes, tmp_path / "run", frames=1)
    clip = next(iter(thinslice.load_benchmark("nest", scenes).clips.values()))
    if harm == "remove":
        clip.video.unlink()
    else:
        clip.video.write_bytes(clip.video.read_bytes() + b"\0")
    found = previews_of(run, limit=1)
    detail = clip.video.name if harm == "remove" else "has changed since the run"
    assert detail in found.of_clips["run", clip.id].note
    assert len(with_frames(found)) == 1
    assert "their files are missing, damaged or changed" in found.gaps[0]


def test_a_lost_data_folder_is_named(scenes, tmp_path):
    run = run_on(scenes, tmp_path / "run", frames=1)
    shutil.rmtree(scenes)
    assert previews_of(run, limit=9).gaps == [
        f"The media of 5 clips are left out: they cannot be found in {scenes}."
    ]


def test_the_page_stops_at_a_size_that_a_browser_can_open(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(previews, "MAX_MEDIA_BYTES", 1000)
    found = previews_of(run_on(scenes, tmp_path / "run", frames=1), limit=9)
    assert len(with_frames(found)) == 1
    assert found.gaps == ["The media of 4 clips are left out: the page stops at 0.001 MB of media."]
