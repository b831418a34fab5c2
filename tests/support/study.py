"""A study's server in this process or its own, a rater who speaks its API, and a set to rate."""

import csv
import json
import random
import subprocess
import sys
import time

import av
import httpx2
import numpy as np
from fastapi.testclient import TestClient

import thinslice
from support.sets import write_csv
from thinslice.core.records import SAMPLE_RATE
from thinslice.media.encoding import wav_bytes, write_video
from thinslice.media.sound import read_mono
from thinslice.study.app import create_app

SCALE = f"[scale]\nitems = {json.dumps([f'Statement {n}' for n in range(1, 8)])}\nreversed = [2]\n"


class Study:
    """A study in this process, on a clock that moves a minute for each answer."""

    def __init__(self, raters):
        self.raters = raters
        self.db = raters.database.path
        self.app = create_app(raters)
        self.rng = random.Random(0)
        self.now = 0.0
        raters.clock = lambda: self.now

    def visitor(self, query=""):
        client = TestClient(self.app, base_url="http://127.0.0.1")
        client.params = query.removeprefix("?")
        client.get("/")
        return client

    def join(self, query=""):
        client = self.visitor(query)
        client.post(f"/api/consent{query}", json={"agree": True}).raise_for_status()
        return client

    def go(self, client, until="finished", attentive=True, hears=True):
        """Answer up to a kind of screen. Gives all the screens."""
        screens = [client.get("/api/screen").json()]
        while (screen := screens[-1])["kind"] not in (until, "no_sound"):
            self.now += 60
            answer = answer_to(screen, self.rng)
            if screen["kind"] == "sound":
                answer["choice"] = (
                    count_beeps(client.get(screen["media"]).content) - 1 + (not hears)
                ) % 5
            if screen["kind"] == "attention" and not attentive:
                answer["choice"] = (answer["choice"] + 1) % 4
            screens.append(
                client.post(f"/api/steps/{screen['step']}", json=answer).raise_for_status().json()
            )
        return screens

    def export(self, **options):
        done = thinslice.export_study(self.db, self.db.with_name("out.csv"), **options)
        return done, exported(done.table)


class Server:
    """`study serve` as a process, which can be killed and started again on the same port."""

    def __init__(self, bench, data, folder, settings):
        self.db = folder / "study.db"
        self.port = 0
        self.process = None
        settings_file = folder / "study.toml"
        settings_file.write_text(settings)
        self._command = [sys.executable, "-m", "thinslice", "study", "serve", bench]
        self._command += ["--db", self.db, "--settings", settings_file]
        if data:
            self._command += ["--data", data]

    def start(self):
        command = [*self._command, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[1]
        self.progress = self.process.stdout.readline().split()[1]
        self.port = int(self.url.split(":")[2].strip("/"))
        return self

    def kill(self):
        self.process.kill()
        self.process.communicate()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


def answer_to(screen, rng):
    """A valid answer that passes attention checks. A sound check's needs its clip."""
    if screen["kind"] == "form":
        return {item["column"]: rng.choice(item["options"][:-1])[0] for item in screen["items"]}
    if screen["kind"] == "attention":
        return {
            "choice": next(
                n for n, word in enumerate(screen["options"]) if word in screen["question"]
            )
        }
    if "asks" in screen:
        answers = [answer_to_ask(ask, rng) for ask in screen["asks"]]
        return {"answers": answers, "rt_ms": rng.randrange(10**7), "decision_ms": 300}
    if "options" in screen:
        answer = {"choice": rng.randrange(len(screen["options"])), "confidence": rng.randint(1, 5)}
        return answer | {"rt_ms": rng.randrange(10**7), "decision_ms": 300}
    return {}


def answer_to_ask(ask, rng):
    if ask["type"] == "choice":
        return rng.randrange(len(ask["options"]))
    if ask["type"] == "text":
        return "".join(rng.choices('aé笑🙂,"', k=rng.randint(1, min(40, ask["max_length"]))))
    return rng.randint(ask["first"], ask["last"])


def count_beeps(wav):
    samples = np.frombuffer(wav[44:], "<i2")
    return int((abs(samples.reshape(5, -1)).max(1) > 1000).sum())


def persist(send, seconds=60):
    """As the page does: send again until the server has answered."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if (response := send()).status_code not in (425, 429, 503):
                return response.raise_for_status()
        except httpx2.TransportError:
            pass
        time.sleep(0.2)
    raise TimeoutError


def exported(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


VISIT_SECONDS = 6
VISIT_FPS = 5
VISIT_MEDIA = {"video": "visit.mp4", "audio": "visit.wav", "transcript": "visit.txt"}
VISIT_ROWS = [
    {"qid": "early", "q": "Who leads?", "a": "Adult", "b": "Child", "key": "A", "from": 1, "to": 2},
    {"qid": "late", "q": "The mood?", "a": "Calm", "b": "Tense", "key": "B", "from": 3, "to": 5},
    {"qid": "open", "q": "Describe it.", "a": "", "b": "", "key": "Play", "from": 0, "to": 1},
]


def visit_set(folder, media=("video", "audio"), cells=None, keyed=True, columns=""):
    """A set file of spans of one recording. `cells` are added to each row, as tags.

    In second n the picture has the grey 40n, and the sound file a tone of 200(n + 1) Hz. The
    video's own track is a tone of 2000 Hz.
    """
    cells = cells or {}
    write_csv(folder / "questions.csv", [row | cells for row in VISIT_ROWS])
    greys = np.repeat(40 * np.arange(VISIT_SECONDS), VISIT_FPS)
    pictures = [np.full((48, 64, 3), grey, np.uint8) for grey in greys]
    write_video(folder / "visit.mp4", pictures, VISIT_FPS, tones([2000] * VISIT_SECONDS))
    rising = tones([200 * (second + 1) for second in range(VISIT_SECONDS)])
    (folder / "visit.wav").write_bytes(wav_bytes(rising))
    (folder / "visit.txt").write_text("Adult: Your turn.")
    lines = ['title = "Free play"', 'table = "questions.csv"']
    lines += [f'{kind} = "{VISIT_MEDIA[kind]}"' for kind in media]
    lines += ["[columns]", 'id = "qid"', 'question = "q"', 'options = ["a", "b"]']
    lines += ['start = "from"', 'end = "to"', f"tags = {json.dumps(list(cells))}", columns]
    if keyed:
        lines.append('answer = "key"')
    (folder / "set.toml").write_text("\n".join(lines))
    return folder / "set.toml"


VISIT_QUESTIONS = """
[[questions]]
id = "attention"
text = "What do the two attend to?"
options = { "each other" = "Both look at a face.", "a toy" = "Both look at it.", neither = "" }

[[questions]]
id = "warmth"
text = "How warm is the adult?"
scale = { from = 1, to = 5, low = "cold", high = "warm", anchors = { 3 = "neutral" } }

[[questions]]
id = "lead"
text = "Who leads?"
scale = { from = -50, to = 50, low = "the child", high = "the adult" }

[[questions]]
id = "notes"
text = "What happens?"
"""


def visit_codebook(folder, recordings=("ann", "bo"), keys="", questions=VISIT_QUESTIONS):
    """A codebook with a category, a Likert scale, a slider and an open question.

    Each recording lasts 2 s, with sound and a transcript. `keys` are more top-level lines.
    """
    (folder / "visits").mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(recordings):
        video = folder / "visits" / f"{name}.mp4"
        if not video.exists():
            pictures = [np.full((48, 64, 3), 40 * number % 256, np.uint8)] * (2 * VISIT_FPS)
            write_video(video, pictures, VISIT_FPS, tones([400, 600]))
        cues = f"00:00.100 --> 00:00.900\nHello, {name}.\n\n00:01.100 --> 00:01.900\nYour turn."
        video.with_suffix(".vtt").write_text(f"WEBVTT\n\n{cues}\n")
    lines = ['title = "Free play"', 'videos = "visits/*.mp4"']
    lines += ['transcript = "visits/{recording}.vtt"', 'instructions = "The adult is on the left."']
    (folder / "codebook.toml").write_text("\n".join([*lines, keys, questions]))
    return folder / "codebook.toml"


def tones(hertz):
    """A second of each pitch."""
    times = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    return np.concatenate([0.1 * np.sin(2 * np.pi * pitch * times) for pitch in hertz]).astype("f")


def tones_in(path):
    """The pitch of each second of a file's sound, to the nearest 100 Hz."""
    samples = read_mono(path)
    seconds = np.array_split(samples, round(len(samples) / SAMPLE_RATE))
    peaks = [abs(np.fft.rfft(second, SAMPLE_RATE)).argmax() for second in seconds]
    return [round(int(peak), -2) for peak in peaks]


def seconds_in(path):
    """The second of the visit that each frame of a video is from."""
    with av.open(str(path)) as container:
        frames = container.decode(video=0)
        return [round(frame.to_ndarray(format="rgb24").mean() / 40) for frame in frames]
