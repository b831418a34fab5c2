"""Two small synthetic sets in the published layouts, whose answers are true by construction."""

from thinslice.demo.annotations import make_annotations
from thinslice.demo.dyads import make_dyads
from thinslice.demo.scenes import make_scenes

__all__ = ["make_annotations", "make_dyads", "make_scenes"]
