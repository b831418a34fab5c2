"""thinslice against a plain transformers loop: the same frames, prompts, resolution and dtype.

    python benchmarks/speed.py --data ../shared/real/footage [--protocol paper]

The fast protocol is timed on the multiple-choice questions, and the paper protocol on all.
Loading the model is left out on both sides. thinslice's time includes decoding the video and
writing the run; the plain loop is handed its frames for free.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import torch

import thinslice
from thinslice.media.clips import read_stimulus
from thinslice.runner.settings import Condition
from thinslice.store import open_run

MODEL = "hf:HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def peak_gigabytes() -> float:
    """This process and its decoding child."""
    whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 1024
    return sum(resource.getrusage(who).ru_maxrss for who in whose) * unit / 1e9


@torch.inference_mode()
def plain_reply(model, stimulus, prompt) -> str:
    """Process and generate, for one question."""
    if prompt.reply != "letter":
        model.strategy = "plain"  # transformers' `generate`, sampling from the prompt's seed.
        return next(model.answer(stimulus, [prompt])).text
    inputs = model.network.on_device(model.network.chat.inputs(stimulus, prompt))
    output = model.network.module.generate(**inputs, max_new_tokens=1, do_sample=False)
    return model.network.chat.tokenizer.decode(output[0, -1]).strip()


def timed_run(*arguments):
    started = time.perf_counter()
    outcome = thinslice.run(*arguments)
    assert outcome.is_complete, "a failed run's time means nothing"
    return time.perf_counter() - started, open_run(outcome)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--protocol", default="fast")
    parser.add_argument("--frames", type=int, default=8)
    parser.add_argument("--clips", type=int, default=4)
    args = parser.parse_args()

    benchmark = thinslice.load_benchmark("nest", args.data)
    clips = list(benchmark.clips)[: args.clips]
    questions = [
        question
        for question in benchmark.questions
        if question.clip_id in clips and (question.wording.options or args.protocol == "paper")
    ]
    benchmark = replace(benchmark, selection=frozenset(question.id for question in questions))
    settings = thinslice.Settings(frames=args.frames, protocol=args.protocol)
    condition, model = Condition.of(benchmark, settings), thinslice.load_model(args.model)
    model.prepare()

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["THINSLICE_CACHE"] = scratch
        cold, run = timed_run(benchmark, model, Path(scratch, "cold"), settings)
        memory, wording = peak_gigabytes(), Path(scratch, "wording")
        wording.write_text(condition.protocol.template.replace("Question:", "Now say:"))
        warm, _ = timed_run(
            benchmark, model, Path(scratch, "warm"), replace(settings, template=wording)
        )

    plain, same = 0.0, 0
    for question in questions:
        clip = benchmark.clips[question.clip_id]
        stimulus = read_stimulus(clip, condition.inputs, condition.sampling)
        started = time.perf_counter()
        reply = plain_reply(model, stimulus, condition.protocol.prompt(question.wording))
        plain += time.perf_counter() - started
        same += reply == run.answer(question.id).text

    count = len(questions)
    print(f"{model.name}, {model.dtype} on {model.device}, {torch.get_num_threads()} threads")
    print(f"plain loop      {plain / count:6.2f} s a question")
    print(f"nothing cached  {cold / count:6.2f} s, {plain / cold:.1f}x; peak {memory:.2f} GB")
    print(f"new wording     {warm / count:6.2f} s, {plain / warm:.1f}x")
    print(f"{same} of {count} replies are the plain loop's")


if __name__ == "__main__":
    main()
