"""Collect human ratings in the browser."""

from thinslice.study.export import export_study, withdraw_rater
from thinslice.study.serving import serve_study
from thinslice.study.settings import StudySettings

__all__ = ["StudySettings", "export_study", "serve_study", "withdraw_rater"]
