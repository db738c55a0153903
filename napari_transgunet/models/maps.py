"""What each map is called, and how to read it. Networks declare theirs by these names."""

from typing import NamedTuple


class Legend(NamedTuple):
    title: str
    reading: str
    ends: tuple[str, str]
    """What the lowest and the highest value mean."""
    relative: bool = False
    """Whether it is read by comparing places, so that colours should span the values present."""


_SURE = ("unlikely", "certain")
_WEIGHT = ("damped", "passed on")

MAPS = {
    "attention": Legend(
        "Attention (EFS)",
        "Bright areas are where the network passed its features on at full strength.",
        _WEIGHT,
        relative=True,
    ),
    "node_attention": Legend(
        "Node attention",
        "Bright patches gave the most weight to what their graph neighbours said.",
        _WEIGHT,
        relative=True,
    ),
    "boundary": Legend("Boundary", "Bright lines are where the network expects an edge.", _SURE),
    **{
        f"side_{number}": Legend(
            f"Side output {number}",
            f"The mask as decoder stage {number} of 4 sees it, from coarse to fine.",
            _SURE,
        )
        for number in range(1, 5)
    },
    "probability": Legend(
        "Probability", "Bright pixels are the most likely to belong to the structure.", _SURE
    ),
    "uncertainty": Legend(
        "Uncertainty",
        "Bright pixels are where the network hesitated, so check those first.",
        ("sure", "torn"),
    ),
}
"""One value from 0 to 1 for each pixel."""

LINKS = {
    "neighbours": Legend(
        "Graph neighbours",
        "Lines join a patch to those that the network compared it with; thicker is more alike.",
        ("unlike", "alike"),
    ),
    "window_attention": Legend(
        "Window attention",
        "Lines join a patch to those in its window that it drew on; thicker drew more.",
        ("ignored", "drawn on most"),
    ),
}
"""Ways in which one patch depends on others."""

CHANNELS = Legend(
    "Channel entropy",
    "The attention is built from the marked channels, which have the lowest entropy.",
    ("low", "high"),
    relative=True,
)
