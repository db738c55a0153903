"""Questions that must be answered before something is done."""

from typing import TYPE_CHECKING

from napari.qt import get_current_stylesheet
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication, QFileDialog, QInputDialog, QMessageBox

from napari_transgunet.projects.labelling import LabelsDiffer
from napari_transgunet.projects.library import is_default_of
from napari_transgunet.projects.project import Project

if TYPE_CHECKING:
    from napari_transgunet.models.card import Card


def ask(question: str, *answers: str) -> str | None:
    """The answer that was clicked; None for Cancel, which Enter and Escape choose too."""
    box = QMessageBox(QApplication.activeWindow())
    box.setStyleSheet(get_current_stylesheet())
    box.setWindowTitle("TransGUNet")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.AcceptRole) for answer in answers]
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    return answers[buttons.index(clicked)] if clicked in buttons else None


def ask_folder(title: str) -> str:
    return QFileDialog.getExistingDirectory(QApplication.activeWindow(), title)


def ask_text(question: str, text: str = "") -> str | None:
    text, accepted = QInputDialog.getText(
        QApplication.activeWindow(), "TransGUNet", question, text=text
    )
    return text.strip() if accepted else None


def share_labels(project: Project, card: Card) -> None:
    """Give a project a model's labels: that of no model at once, another if the user agrees."""
    try:
        project.ids_for(card)
    except LabelsDiffer as differ:
        names = ", ".join(label.name for label in differ.missing)
        question = f"The model {card.name} draws {names}, which this project has no label for."
        if not is_default_of(project, None) and not ask(question, "Add to the project"):
            raise
        project.adopt_labels(card.labels, card.name)
