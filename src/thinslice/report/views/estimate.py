"""A dry run, laid out."""

from collections.abc import Iterator

from thinslice.models.spending import dollars
from thinslice.report.views.layout import Block, Section, Table
from thinslice.runs.estimate import Estimate, Estimates
from thinslice.runs.timing import Timing


def estimate_section(estimate: Estimate, max_cost: float | None = None) -> Section:
    """A sample prompt, the counts and, with prices, the cost."""
    blocks: list[Block] = []
    if sample := estimate.sample:
        place = "after" if sample.media_first else "before"
        system = f"[system] {sample.system}\n" if sample.system else ""
        blocks.append(f"A sample prompt, which comes {place} any media:\n\n{system}{sample.text}")
    counts = {
        "Clips": estimate.clips,
        "Requests": estimate.requests,
        "Already stored": estimate.already_stored,
        "Without media": estimate.unusable,
        "Input tokens, estimated": estimate.input_tokens,
        "  of which a cache could serve": estimate.cacheable_tokens,
        "Output tokens, typical": estimate.output_tokens,
        "Output tokens, at most": estimate.max_output_tokens,
    }
    blocks.append(Table(["", "Count"], [[name, f"{count:,}"] for name, count in counts.items()]))
    if estimate.timing:
        blocks.append(_time_needed(estimate.timing))
    if estimate.prices or not estimate.timing:  # A model that was timed is local, and has no price.
        blocks += _closing(Estimates({estimate.model: estimate}, max_cost))
    return Section(f"Dry run of {estimate.model}: nothing was sent or written", blocks)


def estimates_section(estimates: Estimates, title: str) -> Section:
    """A row for each of several runs, and the cost of all."""
    rows = []
    for name, part in estimates.by_name.items():
        counts = part.requests, part.already_stored, part.input_tokens, part.output_tokens
        cost = " to ".join(map(dollars, part.cost(part.prices))) if part.prices else "no prices"
        rows.append([name, *(f"{count:,}" for count in counts), cost])
    header = ["Run", "Requests", "Stored", "Input tokens", "Output tokens", "Cost"]
    blocks: list[Block] = [Table(header, rows), f"Requests in all: {estimates.requests:,}."]
    if unusable := sum(part.unusable for part in estimates.by_name.values()):
        blocks.append(f"{unusable:,} questions lack their media, and would not be asked.")
    blocks += _closing(estimates)
    return Section(f"Dry run of {title}: nothing was sent or written", blocks)


def _time_needed(timing: Timing) -> str:
    return (
        f"Time: about {_duration(timing.seconds)} on this machine. That is "
        f"{_duration(timing.seconds_per_clip)} a clip, timed on {timing.timed_clips}, "
        f"and {_duration(timing.loading_seconds)} to start. Clips in the cache are quicker."
    )


def _duration(seconds: float) -> str:
    """A length of time in the unit that suits it: `0.42 s`, `35 minutes`, `2.5 hours`."""
    if seconds < 10:
        return f"{seconds:.2g} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 2 * 3600:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.1f} hours"


def _closing(estimates: Estimates) -> Iterator[str]:
    """The cost, how it stands to the cap, and what needs consent."""
    if estimates.cost is None:
        yield "For the cost, give --price-input and --price-output per million tokens."
    else:
        least, most = estimates.cost
        yield (
            f"Cost: {dollars(least)} with every cache hit and typical replies; "
            f"{dollars(most)} with no hit and the longest replies."
        )
        if estimates.spent:
            yield f"Earlier commands have spent {dollars(estimates.spent)}."
        if estimates.max_cost is not None and estimates.spent + most > estimates.max_cost:
            will = "would" if estimates.spent + least > estimates.max_cost else "may"
            yield f"It {will} stop at --max-cost, {dollars(estimates.max_cost)}, before its end."
    for upload in dict.fromkeys(part.upload for part in estimates.by_name.values()):
        if upload:
            yield f"The run would send {upload}, and needs --allow-upload."
