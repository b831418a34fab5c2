"""A study's server as a process of its own, and a rater who speaks its API."""

import csv
import json
import subprocess
import sys
import time

import httpx2
import numpy as np

SCALE = f"[scale]\nitems = {json.dumps([f'Statement {n}' for n in range(1, 8)])}\nreversed = [2]\n"


class Server:
    def __init__(self, bench, data, folder, settings):
        self.db, self.port, self.process = folder / "study.db", 0, None
        (folder / "study.toml").write_text(settings)
        self._words = "study", "serve", bench, "--data", data, "--db", self.db
        self._words += "--settings", folder / "study.toml"

    def start(self):
        words = [
            sys.executable,
            "-m",
            "thinslice",
            *map(str, self._words),
            "--port",
            str(self.port),
        ]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        self.url, self.progress = (self.process.stdout.readline().split()[1] for _ in range(2))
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
    if "options" in screen:
        given = {"choice": rng.randrange(len(screen["options"])), "confidence": rng.randint(1, 5)}
        return given | {"rt_ms": rng.randrange(10**7), "decision_ms": 300}
    return {}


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
