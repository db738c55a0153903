"""How far a round of fine-tuning has come."""

from qtpy.QtWidgets import QWidget

from napari_transgunet.gui.busy import Busy
from napari_transgunet.gui.parts import Text, column
from napari_transgunet.gui.train.curve import Curve
from napari_transgunet.gui.train.run import Tuning

_DOTS = "\N{HORIZONTAL ELLIPSIS}"
_MEANWHILE = "You can go on reviewing meanwhile, or close this dock."


class ProgressPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._run: Tuning | None = None
        self.curve, self.status = Curve(), Text()
        self._busy = Busy("End now, and keep the best so far", self._stop)
        self._busy.bar.setToolTip("The share of the time that is spent")
        self.stop_button = self._busy.cancel_button
        self.stop_button.setText("Stop")
        column(self._busy, self.status, self.curve, Text(_MEANWHILE, "hint"), into=self)
        self._busy.show()

    def show_run(self, run: Tuning | None) -> None:
        if run is not self._run:
            self._run = run
            self.curve.clear()
        self.setVisible(run is not None)
        if run is None:
            return
        for step in run.steps[len(self.curve.losses) :]:
            self.curve.add(step["done"], step["loss"], step["dice"])
        done = 1 if run.is_stopping else run.steps[-1]["done"] if run.steps else 0
        self.stop_button.setEnabled(done < 1)
        self._busy.advance(done if 0 < done < 1 else None)
        if 0 < done < 1:
            minutes, seconds = divmod(round(run.steps[-1]["seconds"] * (1 / done - 1)), 60)
            self.status.say(f"Learning, {minutes}:{seconds:02} left")
        else:
            doing = "Comparing before and after" if done else "Reading the accepted cases"
            self.status.say(doing + _DOTS)

    def _stop(self) -> None:
        if self._run:
            self._run.stop()
