"""The dock's few additions to napari's themes."""

from napari.utils.theme import get_theme


def style_sheet(theme_id: str) -> str:
    theme = get_theme(theme_id)
    text = ", ".join(map(str, theme.text.as_rgb_tuple()[:3]))
    return f"""
        QTabWidget::pane, QScrollArea {{ border: none; }}
        QTabBar::tab {{
            background: transparent; border: none; border-bottom: 2px solid rgba({text}, 40);
            padding: 6px 12px; margin: 0;
        }}
        QTabBar::tab:selected {{ border-bottom: 2px solid #2f81d6; }}
        QLabel[role="heading"] {{ font-weight: bold; padding-top: 6px; }}
        QLabel[role="hint"] {{ color: rgba({text}, 185); }}
        QLabel[role="warning"] {{
            background: rgba(230, 159, 0, 45); border-left: 3px solid #e69f00; padding: 5px;
        }}
        QPushButton[role="main"] {{
            background: #1f6fc4; color: white; font-size: 13pt; font-weight: bold;
            min-height: 30px; border-radius: 4px;
        }}
        QPushButton[role="main"]:hover {{ background: #2f81d6; }}
        QPushButton[role="main"]:disabled {{
            background: rgba({text}, 35); color: rgba({text}, 120);
        }}
    """
