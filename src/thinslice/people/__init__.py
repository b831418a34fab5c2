"""Human raters, and models beside them."""

from thinslice.people.crowd import score_ratings
from thinslice.people.leaderboard import leaderboard

__all__ = ["leaderboard", "score_ratings"]
