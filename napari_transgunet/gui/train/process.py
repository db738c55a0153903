"""Fine-tuning in a process of its own, so that nothing it does can harm the viewer."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress

from qtpy.QtCore import QObject, QProcess, Signal

_KILLED = (
    "Fine-tuning was ended by the system, most likely for want of memory; close other programs "
    "and try again."
)


class Trainer(QObject):
    noted = Signal(str)
    progressed = Signal(dict)
    ended = Signal(str)
    """With what went wrong, if anything."""

    def __init__(self, arguments: Sequence[str]) -> None:
        super().__init__()
        process = self.process = QProcess(self)
        process.readyReadStandardOutput.connect(self._read)
        process.finished.connect(self._end)
        process.errorOccurred.connect(self._on_error)
        # -P keeps a file in the working folder from standing in for a module.
        words = ["-P", "-X", "utf8", "-m", "napari_transgunet", "finetune", "--events", *arguments]
        process.start(sys.executable, words)

    def stop(self) -> None:
        """End after this step, and keep the best so far."""
        self.process.write(b"stop\n")

    def abandon(self) -> None:
        self.process.blockSignals(True)
        self.process.kill()
        self.process.waitForFinished(3000)

    def _read(self) -> None:
        while self.process.canReadLine():
            with suppress(ValueError):  # A library may print too.
                event = json.loads(bytes(self.process.readLine().data()))
                if isinstance(event, dict) and "note" in event:
                    self.noted.emit(event["note"])
                elif isinstance(event, dict):
                    self.progressed.emit(event)

    def _on_error(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self.ended.emit(f"Cannot start {sys.executable}; install the plugin again.")

    def _end(self, code: int, status: QProcess.ExitStatus) -> None:
        self._read()
        said = bytes(self.process.readAllStandardError().data()).decode(errors="replace")
        last = said.strip().rpartition("\n")[2]
        if status == QProcess.ExitStatus.CrashExit:
            self.ended.emit(_KILLED)
        elif code and last.startswith("Error: "):
            self.ended.emit(last.removeprefix("Error: "))
        else:
            self.ended.emit(f"Fine-tuning failed ({last}); please report it." * bool(code))
