"""thinslice against a plain transformers loop: the same frames, prompts, resolution and dtype.

    python benchmarks/speed.py --data ../shared/real/footage

Loading the model is left out on both sides. thinslice's time includes decoding the video and
writing the run; the plain loop is handed its frames for free.
"""

import argparse
import dataclasses
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import torch

import thinslice
from thinslice.media.clips import read_stimulus
from thinslice.prompts.protocols import FAST
from thinslice.runner.settings import Condition
from thinslice.store import open_run

MODEL = "hf:HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def peak_gigabytes() -> float:
    """This process and its decoding child."""
    whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 1024
    return sum(resource.getrusage(who).ru_maxrss for who in whose) * unit / 1e9


@torch.inference_mode()
def plain_loop(network, stimulus, prompts) -> list[str]:
    """Process and generate, once for each question."""
    replies = []
    for prompt in prompts:
        inputs = network.on_device(network.chat.inputs(stimulus, prompt))
        output = network.module.generate(**inputs, max_new_tokens=1, do_sample=False)
        replies.append(network.chat.tokenizer.decode(output[0, -1]).strip())
    return replies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--frames", type=int, default=8)
    parser.add_argument("--clips", type=int, default=4)
    args = parser.parse_args()

    benchmark = thinslice.load_benchmark("nest", args.data)
    clips = list(benchmark.clips)[: args.clips]
    questions = [q for q in benchmark.questions if q.wording.options and q.clip_id in clips]
    benchmark = dataclasses.replace(benchmark, selection=frozenset(q.id for q in questions))
    settings = thinslice.Settings(frames=args.frames)
    model = thinslice.load_model(args.model)
    model.prepare()

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["THINSLICE_CACHE"] = scratch
        started = time.perf_counter()
        run = open_run(thinslice.run(benchmark, model, Path(scratch, "cold"), settings))
        ours, memory = time.perf_counter() - started, peak_gigabytes()
        (template := Path(scratch, "wording")).write_text(FAST.replace("Question:", "Now say:"))
        started = time.perf_counter()
        thinslice.run(
            benchmark,
            model,
            Path(scratch, "warm"),
            dataclasses.replace(settings, template=template),
        )
        reworded = time.perf_counter() - started

    condition, plain, same = Condition.of(benchmark, settings), 0.0, 0
    for clip in clips:
        stimulus = read_stimulus(benchmark.clips[clip], condition.inputs, condition.sampling)
        prompts = [condition.protocol.prompt(q.wording) for q in questions if q.clip_id == clip]
        started = time.perf_counter()
        replies = plain_loop(model.network, stimulus, prompts)
        plain += time.perf_counter() - started
        same += sum(
            run.answer(p.question_id).text == r for p, r in zip(prompts, replies, strict=True)
        )

    count = len(questions)
    print(f"{model.name}, {model.dtype} on {model.device}, {torch.get_num_threads()} threads")
    print(f"plain loop  {plain / count:6.2f} s a question")
    print(f"thinslice   {ours / count:6.2f} s a question, peak {memory:.2f} GB")
    print(f"{plain / ours:.1f}x faster; {same} of {count} answers the same")
    print(f"with new wording {reworded / count:.2f} s a question: {plain / reworded:.0f}x faster")


if __name__ == "__main__":
    main()
