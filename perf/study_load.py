"""280 simulated raters, 100 at a time, on loopback, with the server killed twice.

    python perf/study_load.py [--pause 0.5] [--only choices|ratings]

They go through two studies in turn: forced choices, and then rating trials with a category, a
Likert scale, a slider and free text. Raters answer far faster than people, who need 20 s a clip.
One answer in twenty is sent twice.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx2

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.sets import dyad_folder
from support.study import SCALE, Server, answer_to, exported, persist, visit_codebook

import thinslice

# All of these raters come from one address.
SETTINGS = 'modalities = "text"\nreading_seconds = 0\nnew_raters_a_minute = 10000\n' + SCALE
TRIALS_A_RATER = 32
RESENT_SHARE = 0.05
KILLED_AT_SHARES = (0.25, 0.6)
# The page never gives up, and on a busy machine a restart may take over a minute.
keep_trying = partial(persist, seconds=600)


class Rating(NamedTuple):
    """Enough of an answer to find it again in the export."""

    response: str
    confidence: str
    rt_ms: str


def ratings_in(screen: dict, answer: dict) -> list[Rating]:
    """The rows that the export should have for this answer to a trial."""
    rt_ms = str(answer["rt_ms"])
    if "asks" not in screen:
        label = "familiar" if "Familiar" in screen["options"][answer["choice"]] else "stranger"
        return [Rating(label, str(answer["confidence"]), rt_ms)]
    return [
        Rating(ask["options"][sent]["text"] if "options" in ask else str(sent), "", rt_ms)
        for ask, sent in zip(screen["asks"], answer["answers"], strict=True)
    ]


def rate(url: str, seed: int, pause: float, acknowledged: list, save_seconds: list) -> None:
    """Go through the study, noting each trial that is acknowledged and how long saving took."""
    rng = random.Random(seed)
    time.sleep(rng.uniform(0, 2))
    with httpx2.Client(base_url=url, trust_env=False) as client:

        def save(step: int, answer: dict) -> httpx2.Response:
            started = time.perf_counter()
            response = client.post(f"/api/steps/{step}", json=answer)
            save_seconds.append(time.perf_counter() - started)
            return response

        keep_trying(partial(client.get, "/"))
        screen = keep_trying(partial(client.post, "/api/consent", json={"agree": True})).json()
        while screen["kind"] != "finished":
            time.sleep(rng.uniform(0, 2 * pause))
            answer = answer_to(screen, rng)
            send = partial(save, screen["step"], answer)
            if rng.random() < RESENT_SHARE:
                keep_trying(send)
            following = keep_trying(send).json()
            if screen["kind"] == "trial":
                acknowledged.append(ratings_in(screen, answer))
            screen = following


def wait_for(trials: float, acknowledged: list, raters: list[Future]) -> None:
    """Wait until that many trials are acknowledged, or no rater is left."""
    while len(acknowledged) < trials and not all(rater.done() for rater in raters):
        time.sleep(0.01)


def check_export(done, acknowledged: list) -> bool:
    """Print what the export lacks or repeats, and say whether it is exactly what was sent."""
    rows = exported(done.table)
    stored = Counter(
        Rating(row["response"], row.get("confidence", ""), row["rt_ms"]) for row in rows
    )
    sent = Counter(rating for trial in acknowledged for rating in trial)
    by_question = Counter(row.get("sample_id") or row["question_id"] for row in rows).values()
    spread = f"{min(by_question)} to {max(by_question)} for each clip"
    print(f"{dict(done.raters)}; {done.trials:,} trials, {len(rows):,} answers; {spread}")
    lost, doubled = sent - stored, stored - sent
    print(f"{lost.total()} lost, {doubled.total()} doubled")
    return not lost and not doubled


def print_timings(seconds_alone: list, seconds_loaded: list) -> None:
    alone = statistics.quantiles(seconds_alone, n=100)
    loaded = statistics.quantiles(seconds_loaded, n=100)
    print(
        f"Saving: median {1000 * loaded[49]:.0f} ms, p95 {1000 * loaded[94]:.0f} ms, p99 "
        f"{1000 * loaded[98]:.0f} ms. That p95 is {loaded[94] / alone[94]:.1f}x a lone rater's."
    )


def load(server: Server, args: argparse.Namespace) -> bool:
    """Send all the raters through one study, and say whether every answer was stored once."""
    acknowledged, seconds_alone, seconds_loaded = [], [], []
    with server:
        rate(server.url, 0, 0.06, acknowledged, seconds_alone)
        with ThreadPoolExecutor(args.at_once) as pool:
            raters = [
                pool.submit(rate, server.url, seed, args.pause, acknowledged, seconds_loaded)
                for seed in range(1, args.raters)
            ]
            for share in KILLED_AT_SHARES:
                wait_for(share * TRIALS_A_RATER * args.raters, acknowledged, raters)
                server.kill()
                server.start()
            for rater in raters:
                rater.result()
    done = thinslice.export_study(server.db, server.db.with_name("out.csv"))
    is_whole = check_export(done, acknowledged)
    print_timings(seconds_alone, seconds_loaded)
    return is_whole


def forced_choices(folder: Path) -> Server:
    dyad_folder(folder / "set")
    return Server("friendbench", folder / "set", folder, SETTINGS)


def rating_trials(folder: Path) -> Server:
    # 24 recordings of 2 s make 96 windows, as many as there are dyads.
    codebook = visit_codebook(folder, [f"visit{n}" for n in range(24)], "window = 0.5")
    return Server(codebook, None, folder, SETTINGS)


STUDIES = {"choices": forced_choices, "ratings": rating_trials}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=280)
    parser.add_argument("--at-once", type=int, default=100)
    parser.add_argument("--pause", type=float, default=0.5, help="mean seconds between answers")
    parser.add_argument("--only", choices=STUDIES)
    args = parser.parse_args()
    are_whole = []
    for name in [args.only] if args.only else STUDIES:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            are_whole.append(load(STUDIES[name](Path(scratch)), args))
    sys.exit(0 if all(are_whole) else 1)


if __name__ == "__main__":
    main()
