"""What raters read, apart from the set's own questions and the lab's own texts."""

from collections.abc import Mapping
from dataclasses import dataclass

from thinslice.study.settings import SCALE_ITEMS, StudySettings

TRIAL_CONSENT = (
    "This is a trial of the study, without a consent form. Do not use it with participants.\n\n"
    "Your answers and how long they take are stored. You can withdraw at any time, which deletes "
    "them."
)
TASKS = {
    "text": "read {count} short transcripts of conversations",
    "audio": "listen to {count} short recordings",
    "video": "watch {count} short videos",
}
INSTRUCTIONS = (
    "You will {task}. After each, answer one question, and say how sure you are. If you cannot "
    "tell, give your best guess.\n\n"
    "Use the mouse, or the keyboard: a number chooses an answer, and Enter goes on.\n\n"
    "Your answers are saved as you go. If the page closes, open the same link in the same browser."
)
BEEPS = (1, 2, 3, 4, 5)  # So that the key to press is the count.
CHECK_WORDS = ("Apple", "River", "Window", "Garden")
CHECK = "This is an attention check. To show that you are reading, choose {word}."
NO_ANSWER = "Prefer not to say"


@dataclass(frozen=True, slots=True)
class Item:
    column: str
    text: str
    options: Mapping[str, str]
    """Labels, by the value that is stored."""


@dataclass(frozen=True, slots=True)
class Form:
    heading: str
    items: list[Item]


def _named(*labels: str) -> dict[str, str]:
    return {label.casefold().replace("–", " to "): label for label in labels}


DEMOGRAPHICS = Form(
    "About you",
    [
        Item("age", "Your age", _named("18–24", "25–34", "35–44", "45–54", "55–64", "65 or over")),
        Item("gender", "Your gender", _named("Woman", "Man", "Non-binary or another")),
        Item("english", "Your English", _named("Native", "Fluent", "Not fluent")),
    ],
)
CUES = {
    "visual_face": "Facial expressions",
    "visual_gaze": "Where they looked",
    "visual_body": "Posture and gestures",
    "vocal_tone": "Tone of voice",
    "vocal_laughter": "Laughter",
    "verbal_content": "What they said",
    "verbal_style": "How formal their words were",
    "inter_turns": "How they took turns",
    "inter_rapport": "How in tune they seemed",
    "other_environ": "The surroundings",
}
RELIANCE = dict(
    zip("12345", ("Not at all", "A little", "Somewhat", "A lot", "Very much"), strict=True)
)
SCALE_COLUMNS = tuple(f"tsis{number}" for number in range(1, SCALE_ITEMS + 1))


def forms(settings: StudySettings, modality: str, has_sound: bool) -> dict[str, Form]:
    """By name. A rater is asked only about the cues that they had."""
    lacks = ["visual"] * (modality != "video") + ["vocal"] * (not has_sound)
    lacks += ["verbal"] * (modality == "video" and not has_sound) + ["other"] * (modality == "text")
    cues = [Item(c, text, RELIANCE) for c, text in CUES.items() if c.partition("_")[0] not in lacks]
    found = {"cues": Form("How much did you rely on each of these?", cues)}
    if scale := settings.scale:
        points = {str(n): str(n) for n in range(1, 8)} | {
            "1": f"1 {scale.low}",
            "7": f"7 {scale.high}",
        }
        items = (Item(c, text, points) for c, text in zip(SCALE_COLUMNS, scale.items, strict=True))
        found["scale"] = Form(scale.prompt, list(items))
    return found | {"demographics": DEMOGRAPHICS}
