"""Warnings that may be many, in the room of one."""

from napari_transgunet.gui.parts import Text, plain_tip

_LISTED = 20


class Remarks(Text):
    def __init__(self) -> None:
        super().__init__(role="warning")

    def say(self, text: str) -> None:
        """The first of its paragraphs is shown, and the others under the mouse."""
        first, *others = text.split("\n\n")
        super().say(first + f" Hover for {len(others)} more." * bool(others))
        self.setToolTip(plain_tip("\n\n".join(others[:_LISTED])) if others else "")
