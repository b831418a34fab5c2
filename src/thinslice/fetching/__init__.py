"""Get both benchmarks from their official releases."""

from thinslice.fetching.friendbench import fetch_friendbench
from thinslice.fetching.nest import VideoSources, fetch_nest

__all__ = ["VideoSources", "fetch_friendbench", "fetch_nest"]
