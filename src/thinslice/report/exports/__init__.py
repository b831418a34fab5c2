"""A report's tables, charts and predictions as files of their own."""

from thinslice.report.exports.folder import export
from thinslice.report.exports.latex import as_latex
from thinslice.report.exports.markdown import as_markdown
from thinslice.report.exports.numbers import as_numbers

__all__ = ["as_latex", "as_markdown", "as_numbers", "export"]
