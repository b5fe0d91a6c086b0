"""Warns once of characters that a figure's fonts lack, where matplotlib would warn of each."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SHOWN = 8


def warn_of_missing_glyphs(figure: Figure) -> None:
    from matplotlib import font_manager, rcParams
    from matplotlib.text import Text

    missing = {ord(c) for text in figure.findobj(Text) for c in text.get_text() if not c.isascii()}
    for family in rcParams["font.family"]:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        missing -= font_manager.get_font(path).get_charmap().keys()
    if not missing:
        return
    shown = "".join(map(chr, sorted(missing)[:MAX_SHOWN])) + "…" * (len(missing) > MAX_SHOWN)
    warnings.warn(
        f"matplotlib's font lacks some characters ({shown}), so they are drawn as boxes. Install "
        "a font that has them and name it before plotting, as in "
        "matplotlib.rcParams['font.family'] = ['DejaVu Sans', 'Noto Sans CJK JP']",
        stacklevel=3,
    )
    # The caller may draw the figure at any later time, so this filter outlasts the call.
    codes = "|".join(map(str, sorted(missing)))
    warnings.filterwarnings("ignore", message=rf"Glyph ({codes}) .*missing from")
