"""How NEST is scored, and what its card says of it."""

from thinslice.benchmarks.nest.published import PUBLISHED
from thinslice.benchmarks.rules import Rules, Training

REPOSITORY = "mahuynh/NEST"
NO_OVERLAP = "test_nest_no_overlap"
# A question's id starts with its subtype's code, whose letter is that of its group.
SUBTYPES = {
    "C1": "age", "C2": "location", "C3": "main_activity",
    "B1": "shared_attention", "B2": "object_of_attention", "B3": "event_at_time",
    "I1": "consequence", "I2": "cause", "I3": "reaction",
}  # fmt: skip
GROUPS = {"C": "contextual", "B": "behavioral", "I": "interpersonal", "O": "open_interactions"}
HEADINGS = {
    "age": "Age", "location": "Location", "main_activity": "Activity",
    "object_of_attention": "Object", "shared_attention": "Shared", "event_at_time": "Event",
    "reaction": "Reaction", "cause": "Cause", "consequence": "Consequence",
}  # fmt: skip

RULES = Rules(
    name="nest",
    title="NEST",
    breakdowns=("question_group", "subtype", "dataset"),
    kind_tag="subtype",
    kind_headings=tuple(HEADINGS.items()),
    declined_is_wrong=True,
    macro_levels=("question_group", "subtype"),
    source_name="source videos",
    has_paper_clock=True,
    training=Training(split="train", held_out_split=NO_OVERLAP, captions_only=True),
    repository=REPOSITORY,
    published=PUBLISHED,
    licence="NEST is for non-commercial use (CC BY-NC-SA 4.0).",
    card_counts={
        None: {
            "questions": 12_183,
            "clips": 1_052,
            "question_group contextual": 4_257,
            "question_group behavioral": 3_741,
            "question_group interpersonal": 3_133,
            "question_group open_interactions": 1_052,
            "subtype age": 2_192,
            "subtype location": 1_051,
            "subtype main_activity": 1_014,
            "subtype shared_attention": 914,
            "subtype object_of_attention": 505,
            "subtype event_at_time": 2_322,
            "subtype consequence": 1_043,
            "subtype cause": 1_048,
            "subtype reaction": 1_042,
        },
        "train": {"questions": 485},
        "test_nest_no_overlap": {"questions": 683, "clips": 683, "sources": 214},
    },
)
