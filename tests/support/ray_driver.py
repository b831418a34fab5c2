"""Run a model whose workers misbehave on cue. Ray reads its settings once, so it has a process."""

import os
import signal
import sys
import time
import zlib
from pathlib import Path

import thinslice


class Fragile:
    """Answers by a checksum of the pixels, and dies at the questions that it is told to."""

    name, accepts = "fragile", frozenset({"video"})

    def __init__(self, notes=None, once=None, always=None):
        self.notes, self.once, self.always = notes, once, always

    def answer(self, stimulus, prompts):
        for prompt in prompts:
            if self.notes:
                self.misbehave(prompt.question_id)
            letters = list(prompt.choices) or ["They play."]
            number = zlib.crc32(stimulus.frames.pixels.tobytes(), prompt.seed)
            yield thinslice.Answer(prompt.question_id, letters[number % len(letters)])

    def misbehave(self, question):
        import ray

        with (self.notes / "asked").open("a") as file:
            print(question, ray.get_runtime_context().get_node_id(), file=file)
        asked = (self.notes / "asked").read_text().count(question)
        if question == self.always and asked == 2:
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
        if question == self.always or (question == self.once and asked == 1):
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.1)


if __name__ == "__main__":
    address, data, out, once, always = sys.argv[1:]
    with thinslice.Cluster(address) as cluster:
        model = cluster.load_model(Fragile(Path(out).parent, once, always))
        benchmark = thinslice.load_benchmark("nest", data)
        thinslice.run(benchmark, model, out, thinslice.Settings(frames=2))
