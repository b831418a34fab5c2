"""All that `thinslice compare` shows, from one reading of the runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from thinslice.analysis.scoring.comparison import Comparison, compare_pairing
from thinslice.analysis.scoring.pairing import Against, open_pairing
from thinslice.analysis.scoring.ranking import declined_too_many
from thinslice.analysis.scoring.runs import RunPath
from thinslice.analysis.scoring.spread import Spread, spreads_of
from thinslice.analysis.scoring.summary import Score
from thinslice.analysis.scoring.wordings import Wordings, name_wordings


@dataclass(frozen=True, slots=True, kw_only=True)
class Overview:
    """Some runs, tested against each other or against baselines."""

    comparisons: Sequence[Comparison]
    """The pairs that were tested."""
    has_baselines: bool
    """Whether the first of each pair is a baseline that the user or a sweep chose."""
    spreads: Sequence[Spread]
    """The mean and spread over seeds and wordings, if a sweep's folder was given."""
    wordings: Wordings
    """The names of the runs' wordings."""
    scores: Mapping[str, Score]
    """Each run's score by its name, for what would make a difference misleading."""
    declining: Mapping[str, str]
    """The runs that declined too many questions to be ranked, each with how many, in words."""

    def to_dict(self) -> dict[str, Any]:
        """What `compare --json` prints. `spreads` is there only where runs form groups."""
        values = {"comparisons": [comparison.to_dict() for comparison in self.comparisons]}
        if self.spreads:
            values["spreads"] = [spread.to_dict() for spread in self.spreads]
        return values


def overview(runs: Sequence[RunPath], against: Against | None, key: RunPath | None) -> Overview:
    """Compare runs as `compare` does, and summarise a sweep's over seeds and wordings."""
    pairing = open_pairing(runs, against, key)
    wordings = name_wordings(pairing.runs)
    declined = {run.name: declined_too_many(run.trials, run.rules) for run in pairing.runs}
    return Overview(
        comparisons=compare_pairing(pairing),
        has_baselines=bool(pairing.with_baselines),
        spreads=spreads_of(pairing.runs, wordings) if pairing.has_sweep else [],
        wordings=wordings,
        scores={run.name: run.score for run in pairing.runs},
        declining={name: words for name, words in declined.items() if words},
    )
