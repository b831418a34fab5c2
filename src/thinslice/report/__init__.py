"""Results for people to read. Nothing here computes a number."""

from thinslice.report.page import write_report

__all__ = ["write_report"]
