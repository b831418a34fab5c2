"""What raters read, apart from the set's own questions and the lab's own texts."""

from collections.abc import Mapping
from dataclasses import dataclass

from thinslice.study.settings import SCALE_ITEMS, SCALE_POINTS, Scale, StudySettings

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
CHOICE_INSTRUCTIONS = (
    "You will {task}. After each, answer one question, and say how sure you are. If you cannot "
    "tell, give your best guess.\n\n"
    "Use touch, the mouse or the keyboard: a number chooses an answer, and Enter goes on."
)
RATING_INSTRUCTIONS = (
    "You will {task}. After each, answer what is asked about it. Go by your own impression, and "
    "if you cannot tell, give your best guess.\n\n"
    "Use touch, the mouse or the keyboard: Tab moves between questions, and the arrows choose."
)
SAVED = (
    "Your answers are saved as you go. If the page closes, open the same link in the same browser."
)
NEUTRAL_PRACTICE = "This is only to try the controls, so any answers will do."
CHECK_WORDS = ("Apple", "River", "Window", "Garden")
CHECK = "This is an attention check. To show that you are reading, choose {word}."
NO_ANSWER = "Prefer not to say"


@dataclass(frozen=True, slots=True)
class Item:
    """One question of a questionnaire."""

    column: str
    """Its column in an export."""
    text: str
    """What the rater reads."""
    options: Mapping[str, str]
    """Labels, by the value that is stored."""


@dataclass(frozen=True, slots=True)
class Form:
    """A questionnaire, shown on one screen."""

    heading: str
    """The line above its items."""
    items: list[Item]
    """Its questions, in order."""


def _named(*labels: str) -> dict[str, str]:
    """Options that are stored as their labels in plain form: `18–24` as `18 to 24`."""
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
RELIANCE = {"1": "Not at all", "2": "A little", "3": "Somewhat", "4": "A lot", "5": "Very much"}
SCALE_COLUMNS = tuple(f"tsis{number}" for number in range(1, SCALE_ITEMS + 1))


def instructions(modality: str, count: int, has_rating_trials: bool) -> str:
    """What a rater with this many trials reads first, unless the lab has its own text."""
    task = TASKS[modality].format(count=count)
    template = RATING_INSTRUCTIONS if has_rating_trials else CHOICE_INSTRUCTIONS
    return f"{template.format(task=task)}\n\n{SAVED}"


def forms(
    settings: StudySettings, modality: str, has_sound: bool, has_forced_choices: bool
) -> dict[str, Form]:
    """The questionnaires that follow the trials, by name, in the order asked."""
    asked = {}
    if has_forced_choices:  # It asks what a decision rested on, and ratings are not one decision.
        asked["cues"] = _cue_form(modality, has_sound)
    if settings.scale:
        asked["scale"] = _scale_form(settings.scale)
    asked["demographics"] = DEMOGRAPHICS
    return asked


def _cue_form(modality: str, has_sound: bool) -> Form:
    """Asks only about the cues that the rater had, going by the first word of a cue's column."""
    was_given = {
        "visual": modality == "video",
        "vocal": has_sound,
        "verbal": has_sound or modality == "text",
        "inter": True,
        "other": modality != "text",
    }
    items = [
        Item(column, text, RELIANCE)
        for column, text in CUES.items()
        if was_given[column.partition("_")[0]]
    ]
    return Form("How much did you rely on each of these?", items)


def _scale_form(scale: Scale) -> Form:
    points = {str(point): str(point) for point in range(1, SCALE_POINTS + 1)}
    points["1"] += f" {scale.low}"
    points[str(SCALE_POINTS)] += f" {scale.high}"
    statements = zip(SCALE_COLUMNS, scale.items, strict=True)
    return Form(scale.prompt, [Item(column, text, points) for column, text in statements])
