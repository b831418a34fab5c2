"""A corpus laid out as Seamless Interaction is, on the real tables' sessions, with its faults.

Voices are harmonic tones at a man's or a woman's pitch.
A picture is bright while its person speaks.
"""

import csv
import functools
import json
import random
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
import soundfile

RATE, SECONDS = 8000, 44
SITES = ("V00", "V02", "V03")
PLAIN_PROMPTS = (307, 371, 385, 477, 489)
PITCH = {"M": 115, "F": 215}
TURNS = [(0.5 + 3 * n, 3 + 3 * n, n % 2) for n in range(14)]  # start, end, speaker


def spans(speaker):
    return [(start, end) for start, end, who in TURNS if who == speaker]


def speaks(speaker, times):
    return sum((start <= times) & (times < end) for start, end in spans(speaker))


def voice(gender, speaker, seconds=SECONDS):
    times = np.arange(seconds * RATE) / RATE
    tone = sum(np.sin(2 * np.pi * PITCH[gender] * n * times) / n for n in (1, 2, 3))
    return (0.2 * tone * speaks(speaker, times)).astype("f")


def write_picture(
    path, speaker, size=(18, 32), rate=5, *, aspect=1, turns=0, bars=0, seconds=SECONDS
):
    """Its top quarter is red, to tell which way is up."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=Fraction(rate), options={"crf": "10"})
        for index in range(round(seconds * rate)):
            level = 230 if speaks(speaker, np.array(float(index / rate))) else 70
            picture = np.full((size[1], size[0], 3), level, np.uint8)
            picture[: size[1] // 4] = 200, 0, 0
            picture = np.rot90(np.pad(picture, ((0, 0), (bars, bars), (0, 0))), turns).copy()
            if index == 0:
                stream.height, stream.width = picture.shape[:2]
                stream.codec_context.sample_aspect_ratio = Fraction(aspect)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))


def utterances(speaker):
    def words(start, turn):
        timed = [
            {"word": w, "start": start + n / 2, "end": start + n / 2 + 0.4, "score": 0.9}
            for n, w in enumerate(["I", "would", "fly", "times."])
        ]
        return [*timed[:3], {"word": str(turn), "start": None, "end": None}, timed[3]]

    return [
        {
            "words": words(start, turn),
            "start": start,
            "end": end,
            "transcript": f"I would fly {turn} times.",
        }
        for turn, (start, end, who) in enumerate(TURNS)
        if who == speaker
    ]


@dataclass
class Corpus:
    root: object
    tables: object

    def __post_init__(self):
        self.stock = self.root.parent / f"{self.root.name}-stock"
        self.stock.mkdir(parents=True)
        self.rng, self.genders, self.files, self.planted = random.Random(0), {}, {}, {}
        self.sessions, self.next_person = {}, dict.fromkeys((*SITES, "V01"), 100)
        with (self.tables / "relationships.csv").open() as file:
            for row in csv.DictReader(file):
                self.sessions.setdefault((row["vendor_id"], row["relationship"]), []).append(
                    row["session_id"]
                )
        self.shared = functools.cache(self.shared)

    def shared(self, kind, speaker, gender="M"):
        path = self.stock / f"{speaker}{gender}.{kind}"
        if kind == "wav":
            soundfile.write(path, voice(gender, speaker), RATE, "FLOAT")
        else:
            write_picture(path, speaker)
        return path

    def person(self, site, gender):
        self.next_person[site] += 1  # The same numbers recur at every site.
        self.genders[site, name := f"{self.next_person[site]:04}"] = gender
        return name

    def add(
        self,
        site,
        label,
        genders="MF",
        *,
        people=None,
        prompt=None,
        session=None,
        kind="naturalistic",
    ):
        """Gives the interaction's id, and its two files' paths without their endings."""
        people = sorted(people or [self.person(site, gender) for gender in genders])
        session = session or self.sessions[site, label].pop()
        name, stems = f"{site}_S{session}_I{prompt or self.rng.choice(PLAIN_PROMPTS):08}", []
        for speaker, person in enumerate(people):
            # Partners lie in different archives.
            folder = (
                self.root / kind / "train" / "0000" / f"{2 * self.rng.randrange(4) + speaker:04}"
            )
            folder.mkdir(parents=True, exist_ok=True)
            stems.append(stem := folder / f"{name}_P{person}")
            gender = self.genders[site, person.removesuffix("A")]
            stem.with_suffix(".wav").hardlink_to(self.shared("wav", speaker, gender))
            stem.with_suffix(".mp4").hardlink_to(self.shared("mp4", speaker))
            self.describe(stem, spans(speaker), utterances(speaker))
        self.files[name] = stems
        return name, stems

    @staticmethod
    def describe(stem, activity, said):
        vad = [{"start": start, "end": end} for start, end in activity]
        content = {"id": stem.name, "metadata:vad": vad, "metadata:transcript": said}
        stem.with_suffix(".json").write_text(json.dumps(content))

    def fill(self, sites=SITES, per_cell=9):
        for site in sites:
            for label in ("familiar", "stranger"):
                for genders in ["MF"] * per_cell + ["MM", "FF"] * (per_cell // 2) + ["FF"]:
                    self.add(site, label, genders)
                # One person in three dyads, once under the id with an A.
                hub = self.person(site, "F")
                for spelling in (hub, hub, f"{hub}A"):
                    self.add(site, label, people=[spelling, self.person(site, "M")])
        return self

    def plant(self):
        def trap(reason, site="V03", label="stranger", **how):
            name, stems = self.add(site, label, **how)
            self.planted[name] = reason
            return stems

        def remove(stem, suffix):
            stem.with_suffix(suffix).unlink()
            return stem.with_suffix(suffix)

        trap("not naturalistic", kind="improvised")
        for prompt in (139, 535, 848, 582):
            trap("another prompt", prompt=prompt)
        trap("no relationship listed", session="9999")
        alone = trap("not two different people")[1]
        for suffix in (".wav", ".mp4", ".json"):
            remove(alone, suffix)
        trap("not two different people", people=[twin := self.person("V03", "F"), f"{twin}A"])
        pair = [self.person("V03", gender) for gender in "MF"]
        for label in ("familiar", "stranger"):
            trap("relationship changes between sessions", label=label, people=pair)
        remove(trap("missing file")[0], ".mp4")
        soundfile.write(remove(trap("stub or damaged file")[1], ".wav"), np.zeros(0), RATE, "FLOAT")
        cut = remove(trap("stub or damaged file")[0], ".mp4")
        cut.write_bytes(self.shared("mp4", 0).read_bytes()[:2000])
        self.describe(trap("voice activity drops out")[0], spans(0)[:3], utterances(0))
        self.describe(trap("voice activity drops out")[1], [], utterances(1))
        self.describe(trap("one does not speak")[0], [], [])
        soundfile.write(
            remove(trap("one does not speak")[0], ".wav"), 0 * voice("M", 0), RATE, "FLOAT"
        )
        loud = (9 * voice("M", 0)).clip(-1, 1)
        soundfile.write(remove(trap("clipping")[0], ".wav"), loud, RATE, "FLOAT")
        longer = voice("M", 0, SECONDS + 1)
        soundfile.write(remove(trap("mismatched lengths")[0], ".wav"), longer, RATE, "FLOAT")
        write_picture(remove(trap("mismatched lengths")[1], ".mp4"), 1, seconds=30)
        write_picture(remove(trap("lies sideways")[0], ".mp4"), 0, turns=1)
        trap("unreadable transcript or voice activity")[0].with_suffix(".json").write_text('{"id')
        for reason, of in (
            ("too much silence", lambda speaker: [(a, a + 1.2) for a, _ in spans(speaker)]),
            (
                "too few turns",
                lambda speaker: [(a, a + 9.5) for a in (1 + 10 * speaker, 21 + 10 * speaker)],
            ),
            ("no window between turns", lambda speaker: [(1 + speaker, 42)]),
        ):
            for speaker, stem in enumerate(trap(reason)):
                self.describe(
                    stem,
                    of(speaker),
                    [{"start": of(speaker)[0][0], "end": of(speaker)[0][1], "transcript": "So."}],
                )
        return self
