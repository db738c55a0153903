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
        QLabel[role="alarm"] {{
            background: rgba(213, 60, 0, 60); border-left: 3px solid #e5481b; padding: 5px;
        }}
        QTableView {{
            background: rgba({text}, 14); border: none;
            selection-background-color: rgba(47, 129, 214, 110); selection-color: rgb({text});
        }}
        QTableView::item {{ padding: 0; }}
        QTableView::item:selected {{ background: rgba(47, 129, 214, 90); color: rgb({text}); }}
        QTableView::indicator {{
            width: 13px; height: 13px; margin-left: 6px; border-radius: 2px;
            background: rgba({text}, 50);
        }}
        QTableView::indicator:checked {{
            image: url("theme_{theme_id}:/check.svg"); background: {theme.current.as_hex()};
        }}
        QHeaderView, QHeaderView::section {{
            background: transparent; border: none; padding: 0 2px; color: rgba({text}, 185);
        }}
        QProgressBar::chunk {{ background: rgba(47, 129, 214, 150); }}
        QPushButton::menu-indicator {{ subcontrol-position: right center; right: 4px; }}
        QPushButton:checked {{ background: #1f6fc4; color: white; }}
        QPushButton[role="main"] {{
            background: #1f6fc4; color: white; font-size: 13pt; font-weight: bold;
            min-height: 30px; border-radius: 4px;
        }}
        QPushButton[role="main"]:hover {{ background: #2f81d6; }}
        QPushButton[role="main"]:disabled {{
            background: rgba({text}, 35); color: rgba({text}, 120);
        }}
    """
