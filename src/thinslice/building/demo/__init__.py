"""Small synthetic sets, whose answers are true by construction."""

from thinslice.building.demo.annotations import make_annotations
from thinslice.building.demo.dyads import make_dyads
from thinslice.building.demo.practice import make_practice
from thinslice.building.demo.scenes import make_scenes
from thinslice.building.demo.story_set import make_stories

__all__ = ["make_annotations", "make_dyads", "make_practice", "make_scenes", "make_stories"]
