import pytest
from napari.components import ViewerModel
from napari.utils.notifications import notification_manager
from npe2 import PluginManager

from napari_transgunet.gui import asking
from napari_transgunet.gui.dock import Dock
from napari_transgunet.gui.jobs import Job
from napari_transgunet.gui.session import Session
from napari_transgunet.gui.shelf import keep_triton_out
from napari_transgunet.models import loading
from tests import tiny
from tests.gui.helpers import Gated, settle


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """Each test starts with no default project, since stored work comes back by itself."""
    folder = tmp_path_factory.mktemp("data")
    for name in ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(folder))
    return folder


@pytest.fixture
def viewer(qapp, monkeypatch):
    """napari's whole model with no window, which is far quicker to make."""
    PluginManager.instance().discover()
    viewer = ViewerModel()
    monkeypatch.setattr("napari.current_viewer", lambda: viewer)
    yield viewer
    for job in list(Job.running):
        job.cancel()
    Session.of(viewer).keeper.close(discard=True)


@pytest.fixture
def session(viewer):
    return Session.of(viewer)


@pytest.fixture
def model(monkeypatch):
    """The only model on offer: it finds what is bright, in axial slices."""
    model = tiny.thresholder(plane="axial", colour=False)
    model.engine = Gated()
    monkeypatch.setattr(loading, "starter_cards", lambda: {"tiny": model.card})
    monkeypatch.setattr(loading, "needs_download", lambda key: False)
    monkeypatch.setattr(loading, "download", lambda key, progress: None)
    monkeypatch.setattr(loading, "load_model", lambda key, announce: model)
    return model


@pytest.fixture
def dock(viewer, model, qtbot):
    dock = Dock(viewer)
    qtbot.addWidget(dock)
    dock.show()
    yield dock
    model.engine.open()
    dock.wires.close()
    settle()


@pytest.fixture
def window(qtbot):
    """A real napari window with the dock, as a laptop shows it."""
    import napari

    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    keep_triton_out()  # for the tests that follow in this process
    _, dock = viewer.window.add_plugin_dock_widget("napari-transgunet", "TransGUNet")
    yield viewer, dock
    if viewer in napari.Viewer._instances:
        viewer.close()
    settle()


@pytest.fixture
def answers(monkeypatch):
    """Put in what the user will click, type or choose; `asked` gathers the questions."""

    class Answers(list):
        def give(self, question, *_choices):
            self.asked.append(question)
            answer = self.pop(0)
            return answer and str(answer)

    answers = Answers()
    answers.asked = []
    for name in ("ask", "ask_folder", "ask_text"):
        monkeypatch.setattr(asking, name, answers.give)
    return answers


@pytest.fixture
def notices(monkeypatch):
    """The messages that napari was asked to show."""
    shown = []
    monkeypatch.setattr(notification_manager, "dispatch", lambda note: shown.append(note.message))
    return shown
