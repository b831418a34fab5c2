"""How far raters agree, and whether a model agrees with them as well."""

from collections.abc import Iterator

from thinslice.analysis.agreement.results import Agreement
from thinslice.analysis.agreement.verdicts import Verdict
from thinslice.report.finding.words import MOST_NAMED, counted, named
from thinslice.report.views.layout import number, number_range

VERDICTS: dict[Verdict, str] = {
    "as well": "does as well on {variables}",
    "slightly less well": "does slightly less well on {variables}",
    "less well": "does less well on {variables}",
    "cannot tell": "cannot be judged from these data on {variables}",
}


def agreement_finding(agreement: Agreement) -> Iterator[str]:
    """Each model's verdicts or, where there are none, the raters' agreement."""
    verdicts: dict[str, dict[Verdict, list[str]]] = {}
    for name, variable in agreement.variables.items():
        for model in variable.models:
            verdicts.setdefault(model.model, {}).setdefault(model.verdict, []).append(name)
    if not verdicts:
        yield _among_raters(agreement)
    for model_name, by_verdict in list(verdicts.items())[:MOST_NAMED]:
        parts = [
            words.format(variables=named(by_verdict[verdict]))
            for verdict, words in VERDICTS.items()
            if verdict in by_verdict
        ]
        yield f"Beside the raters' agreement with each other, {model_name} {'; it '.join(parts)}."
    if len(verdicts) > MOST_NAMED:
        yield f"The agreement tables have {counted(len(verdicts) - MOST_NAMED, 'more run')}."


def _among_raters(agreement: Agreement) -> str:
    alphas = {
        name: variable.alpha
        for name, variable in agreement.variables.items()
        if variable.alpha is not None
    }
    if not alphas:
        return "The raters' agreement is undefined, as their ratings are too few or never vary."
    least, most = min(alphas, key=alphas.__getitem__), max(alphas, key=alphas.__getitem__)
    opening = "On Krippendorff's α, where 0 is chance and 1 is perfect, the raters' agreement"
    if least != most:
        return (
            f"{opening} runs from {number(alphas[least])} on {least} to {number(alphas[most])} on "
            f"{most}, over {len(alphas):,} variables."
        )
    if len(alphas) > 1:
        return f"{opening} is {number(alphas[most])} on each of {len(alphas):,} variables."
    interval = agreement.variables[most].alpha_interval
    figures = f" (95% CI {number_range(interval)})" if interval else ""
    return f"{opening} on {most} is {number(alphas[most])}{figures}."
