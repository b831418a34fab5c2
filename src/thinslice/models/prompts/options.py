"""A question's options or scale, as the lines of a prompt."""

from thinslice.core.records import Scale, Wording


def listed_options(wording: Wording) -> str:
    """A lettered line for each option, or a rating's range and anchors; empty if it is open."""
    if wording.scale:
        anchors = [
            f"{point.text} = {point.definition}" for point in wording.options if point.definition
        ]
        return "\n".join([_range_of(wording.scale), *anchors])
    return "\n".join(
        f"{letter}. {option.defined_text}" for letter, option in wording.choices.items()
    )


def _range_of(scale: Scale) -> str:
    first = f"{scale.first} ({scale.low})" if scale.low else scale.first
    last = f"{scale.last} ({scale.high})" if scale.high else scale.last
    return f"Rate it with a whole number from {first} to {last}."
