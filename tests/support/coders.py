"""Coders' files, as labs have them."""

import pympi


def elan_file(path, tiers, *, video=None, coder=None):
    """Write `tiers`: names, or (name, coder), each with its (start, end, text) in seconds."""
    document = pympi.Elan.Eaf()
    document.remove_tier("default")
    if video:
        document.add_linked_file(video, mimetype="audio/x-wav" if "wav" in video else "video/mp4")
    for name, annotations in tiers.items():
        name, own_coder = name if isinstance(name, tuple) else (name, coder)
        document.add_tier(name, ann=own_coder)
        for start, end, text in annotations:
            document.add_annotation(name, round(1000 * start), round(1000 * end), text)
    path.parent.mkdir(parents=True, exist_ok=True)
    document.to_file(str(path))
    return path
