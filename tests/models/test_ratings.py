"""A scale's answer is its number, whichever kind of model gives it."""

import math
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.data import Scripted
from support.local import noise_frames, questions

import thinslice
from thinslice.benchmarks.logs import Log, LogRecord
from thinslice.core.records import Answer, Option, Question, Scale, Status, Stimulus, Wording
from thinslice.models.answers import answers_to
from thinslice.models.hosted.letters import Token, with_probabilities
from thinslice.models.prompts import PROTOCOLS, interpret
from thinslice.runs.importing.answers import Lettering, answer_of

FAST = PROTOCOLS["fast"]


def rating(first=1, last=5, protocol=FAST):
    scale = Scale(first, last)
    points = tuple(Option(str(point), str(point)) for point in scale.points)
    return protocol.prompt(Wording(f"{first} to {last}", "", "How warm?", points, scale))


def read(reply, *ends):
    return interpret(rating(*ends), Answer("q", reply)).choice


@pytest.mark.parametrize(
    "reply",
    [
        "4", " 4.", "**4**", "4.0", "four", "4/5", "4 out of 5", "I'd say 4 (warm)", "4 (warm)",
        "4 = warm", "4, because she smiles twice.", "Rating: 4", "Warmth: 4", "Answer: 4/5",
        '{"answer": 4, "reasoning": "2 smiles"}', '{"answer": "4"}', "It is a 4.",
        "On a scale of 1 to 5, I would rate the adult's warmth as 4.",
        "On a scale from 1 (cold) to 5 (warm): 4", "4 on a 1-5 scale",
        "I'd give it a 4, where 1 is cold and 5 is warm.", "There are 2 people.\nAnswer: 4",
        "She seems warm, 4/5.", "It is not a 5. I would say 4.", "3. Wait, I'd say 4.",
        "<think>2 or 3?</think>4", "I would rate this interaction 4 out of 5 for warmth.",
    ],
)  # fmt: skip
def test_replies_that_give_four(reply):
    assert read(reply) == "4"


@pytest.mark.parametrize(
    "reply",
    [
        "", "0", "6", "-4", "44", "3.5", "4/10", "4 out of 7", "3 or 4", "3-4", "D", "warm", "40%",
        "I'd say 3, maybe 4", "Between 3 and 4", "There are 2 people.", "There is 1 child.",
        "The adult smiles 3 times.", "The fourth option", "1. She smiles\n2. He waves",
        "It is not a 5.", "I cannot rate this on a scale of 1 to 5.", "It is more than a 3.",
        "The child is 3.",
    ],
)  # fmt: skip
def test_replies_that_give_no_rating(reply):
    answer = interpret(rating(), Answer("q", reply))
    assert (answer.status, answer.choice) == (Status.UNPARSED, None)


@pytest.mark.parametrize(
    ("reply", "ends", "expected"),
    [
        ("10/10", (0, 10), "10"),
        ("0", (0, 10), "0"),
        ("−2", (-3, 3), "-2"),
        ("–2", (-3, 3), "-2"),
        ("minus 2", (-3, 3), "-2"),
        ("+2", (-3, 3), "2"),
        ("On a scale of -3 to +3, it is -1.", (-3, 3), "-1"),
        ("75%", (0, 100), "75"),
        ("About 75 out of 100", (0, 100), "75"),
        ("2", (3, 7), None),
    ],
)
def test_other_scales(reply, ends, expected):
    assert read(reply, *ends) == expected


@given(st.integers(-100, 50), st.integers(1, 100), st.integers(-120, 170))
def test_a_number_is_itself_or_nothing(first, width, number):
    expected = str(number) if first <= number <= first + width else None
    for form in ("{}", "Answer: {}", "I'd say {} (fairly)."):
        assert read(form.format(number), first, first + width) == expected


def test_a_number_among_categories_is_their_text_and_not_their_place():
    prompt = FAST.prompt(Wording("q", "", "How many?", tuple(Option(n, n) for n in "012")))
    replies = [interpret(prompt, Answer("q", reply)).choice for reply in ("1", "2", "3", "A")]
    assert replies == ["1", "2", None, "0"]


def test_a_category_may_be_given_with_its_definition():
    options = Option("toy", "toy", definition="Both hold it."), Option("face", "face")
    prompt = FAST.prompt(Wording("q", "", "At what?", options))
    for reply in ("toy", "toy: Both hold it.", "A. toy: Both hold it."):
        assert interpret(prompt, Answer("q", reply)).choice == "toy"


def test_every_wording_asks_for_a_number():
    own_template = replace(FAST, template="{{ question }}\n{{ options }}")
    for protocol in (*PROTOCOLS.values(), replace(FAST, reasoned=True), own_template):
        text = rating(protocol=protocol).text
        assert "only the number" in text and "letter" not in text


def test_a_python_model_may_give_numbers():
    def answer_with(**fields):
        model = Scripted(lambda prompt: Answer(prompt.question_id, **fields))
        return next(answers_to(model, Stimulus(), [rating(-3, 3)]))

    assert answer_with(choice=-2).choice == "-2"
    assert answer_with(choice=0).choice == "0"
    assert "from -3 to 3" in answer_with(choice=4).error


def test_a_rating_in_another_tools_log_is_read_as_a_number():
    points = tuple(rating().choices.values())
    question = Question(Wording("q", "", "How warm?", points, Scale(1, 5)), "clip", None, {})
    log, lettering = Log(path=Path("log"), tool="a tool", records=[]), Lettering(points, points)

    def choice(**logged):
        return answer_of(question, LogRecord(place="1", **logged), lettering, log).choice

    assert [choice(reply="4/5"), choice(reply="B")] == ["4", None]
    assert [choice(reply="Hm", extracted="2"), choice(reply="B", extracted="B")] == ["2", None]


def test_a_server_gives_probabilities_only_for_single_digits():
    tokens = [Token("4", [("4", math.log(0.6)), ("1", math.log(0.2)), ("The", math.log(0.2))])]
    answer = with_probabilities(rating(), Answer("q", "4"), tokens)
    assert (answer.choice, Scale(1, 5).expected(answer.probabilities)) == ("4", pytest.approx(3.25))
    assert with_probabilities(rating(0, 10), Answer("q", "4"), tokens).probabilities is None


def chance_of_writing(model, stimulus, prompt, number):
    """From one plain pass over the whole reply, less the chance that a longer number is meant."""
    inputs, encode = model.chat.inputs(stimulus, prompt), model.chat.tokenizer.encode
    written = encode(f" {number}", add_special_tokens=False)
    inputs["input_ids"] = torch.cat([inputs["input_ids"], torch.tensor([written])], dim=1)
    inputs["attention_mask"] = torch.ones_like(inputs["input_ids"])
    with torch.inference_mode():
        chances = model.network.module(**inputs).logits[0, -len(written) - 1 :].softmax(-1)
    longer = [other[-1] for other in prompt.choices if other[:-1] == number]
    ending = 1 - sum(chances[-1, encode(digit, add_special_tokens=False)[0]] for digit in longer)
    return math.prod(chances[place, token] for place, token in enumerate(written)) * ending


@pytest.mark.parametrize("strategy", ["packed", "forked", "plain"])
def test_a_local_models_probabilities_are_those_of_writing_each_number(tiny, strategy):
    model = thinslice.load_model(tiny("smolvlm"), dtype="float32", device="cpu")
    model.strategy = strategy
    clip, prompts = Stimulus(noise_frames(1, size=(64, 64))), [rating(-3, 3), rating(0, 21)]
    answers = {a.question_id: a for a in answers_to(model, clip, [*prompts, *questions()])}
    assert len(answers) == 6
    for prompt in prompts:
        chances = torch.stack([chance_of_writing(model, clip, prompt, n) for n in prompt.choices])
        answer = answers[prompt.question_id]
        expected = dict(zip(prompt.choices, (chances / chances.sum()).tolist(), strict=True))
        assert answer.probabilities == pytest.approx(expected, rel=1e-3)
        assert answer.choice == answer.text == max(expected, key=expected.get)


def test_a_local_model_that_reasons_writes_its_number_out(tiny):
    model = thinslice.load_model(tiny("llama"), dtype="float32", device="cpu")
    tokenizer = model.chat.tokenizer
    # The space after the label is written for the model, whatever it would have put there.
    script = [*tokenizer.encode(" see.\nAnswer: 10"), tokenizer.eos_token_id]

    def follow(_layer, _inputs, logits):
        logits[..., script.pop(0)] += 100

    model.strategy = "plain"
    model.network.module.lm_head.register_forward_hook(follow)
    (answer,) = answers_to(model, Stimulus(), [rating(0, 10, replace(FAST, reasoned=True))])
    assert (answer.choice, answer.reasoning[-4:]) == ("10", "see.")
