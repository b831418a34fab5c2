"""Check a data folder, and make frames, clips and browser media from it."""

from thinslice.prepare.check import check
from thinslice.prepare.cut import cut
from thinslice.prepare.frames import write_frames
from thinslice.prepare.websafe import websafe

__all__ = ["check", "cut", "websafe", "write_frames"]
