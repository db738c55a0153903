"""Keeps napari from crashing when a layer is removed.

napari then runs its waiting OpenGL commands in whichever context is current. After Qt has drawn
a notification, that is not the canvas's, and the next frame can end the process.
"""

from napari.components import ViewerModel


def mend_removal(viewer: ViewerModel) -> None:
    if window := getattr(viewer, "window", None):
        canvas = window._qt_viewer.canvas._scene_canvas
        finish = canvas.context.finish

        def finish_in_own_context() -> None:
            canvas.set_current()
            finish()

        canvas.context.finish = finish_in_own_context
