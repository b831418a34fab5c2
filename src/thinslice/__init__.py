"""Measure how well models and people read social interaction from short clips."""

import importlib
from typing import TYPE_CHECKING

from thinslice.core import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from thinslice.auditing import audit as audit
    from thinslice.benchmarks import Benchmark as Benchmark
    from thinslice.benchmarks import load_benchmark as load_benchmark
    from thinslice.building import Design as Design
    from thinslice.building import RenderSettings as RenderSettings
    from thinslice.building import ScanSettings as ScanSettings
    from thinslice.building import build_blind as build_blind
    from thinslice.building import build_dyads as build_dyads
    from thinslice.building import build_questions as build_questions
    from thinslice.building import render_dyads as render_dyads
    from thinslice.building import scan_dyads as scan_dyads
    from thinslice.building import select_dyads as select_dyads
    from thinslice.cluster import Cluster as Cluster
    from thinslice.core.errors import InputError as InputError
    from thinslice.core.errors import ThinsliceError as ThinsliceError
    from thinslice.core.records import Answer as Answer
    from thinslice.core.records import Model as Model
    from thinslice.core.records import Prompt as Prompt
    from thinslice.core.records import Status as Status
    from thinslice.core.records import Stimulus as Stimulus
    from thinslice.fetching import VideoSources as VideoSources
    from thinslice.fetching import fetch_friendbench as fetch_friendbench
    from thinslice.fetching import fetch_nest as fetch_nest
    from thinslice.judging import judge as judge
    from thinslice.media.sampling import Sampling as Sampling
    from thinslice.models import load_model as load_model
    from thinslice.people import leaderboard as leaderboard
    from thinslice.people import score_ratings as score_ratings
    from thinslice.prepare import check as check
    from thinslice.prepare import cut as cut
    from thinslice.prepare import websafe as websafe
    from thinslice.prepare import write_frames as write_frames
    from thinslice.report import write_report as write_report
    from thinslice.runner import Outcome as Outcome
    from thinslice.runner import Settings as Settings
    from thinslice.runner import run as run
    from thinslice.runner.estimate import Prices as Prices
    from thinslice.runner.estimate import estimate as estimate
    from thinslice.scoring import Score as Score
    from thinslice.scoring import score as score
    from thinslice.scoring import score_predictions as score_predictions
    from thinslice.scoring.comparison import compare as compare
    from thinslice.study import StudySettings as StudySettings
    from thinslice.study import export_study as export_study
    from thinslice.study import serve_study as serve_study
    from thinslice.study import withdraw_rater as withdraw_rater
    from thinslice.sweeps import sweep as sweep
    from thinslice.training import TrainSettings as TrainSettings
    from thinslice.training import train as train
    from thinslice.transcripts import transcribe as transcribe

# Names load on first use, so that `thinslice --help` imports no numerical library.
_EXPORTS = {
    "auditing": ("audit",),
    "benchmarks": ("Benchmark", "load_benchmark"),
    "building": (
        "Design",
        "RenderSettings",
        "ScanSettings",
        "build_blind",
        "build_dyads",
        "build_questions",
        "render_dyads",
        "scan_dyads",
        "select_dyads",
    ),
    "cluster": ("Cluster",),
    "core.errors": ("InputError", "ThinsliceError"),
    "core.records": ("Answer", "Model", "Prompt", "Status", "Stimulus"),
    "fetching": ("VideoSources", "fetch_friendbench", "fetch_nest"),
    "judging": ("judge",),
    "media.sampling": ("Sampling",),
    "models": ("load_model",),
    "people": ("leaderboard", "score_ratings"),
    "prepare": ("check", "cut", "websafe", "write_frames"),
    "report": ("write_report",),
    "runner": ("Outcome", "Settings", "run"),
    "runner.estimate": ("Prices", "estimate"),
    "scoring": ("Score", "score", "score_predictions"),
    "scoring.comparison": ("compare",),
    "study": ("StudySettings", "export_study", "serve_study", "withdraw_rater"),
    "sweeps": ("sweep",),
    "training": ("TrainSettings", "train"),
    "transcripts": ("transcribe",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'thinslice' has no attribute {name!r}")
    return getattr(importlib.import_module(f"thinslice.{_HOMES[name]}"), name)
