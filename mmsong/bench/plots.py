"""A table as a PNG. Figures are drawn by Agg directly, so no display is needed and pyplot's state is not touched."""

import io

import numpy as np
from matplotlib.figure import Figure

from mmsong.bench.tables import Table

_COLOURS = {"system": "#2a6fb0", "floor": "#9a9a9a", "human": "#d98a1f"}


def draw(table: Table) -> bytes:
    """Draw the plot that the table names."""
    figure = _heat(table) if table.plot == "heat" else _bars(table)
    figure.suptitle(table.title)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=90, metadata={"Software": None})
    return buffer.getvalue()


def _bars(table: Table) -> Figure:
    """Draw a panel for each measure, and in it a bar for each row. A dotted line marks each floor."""
    rows, columns = [row for row in table.rows if row.kind in _COLOURS], table.filled
    figure = Figure((3 + 1.9 * len(columns), 1.2 + 0.3 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for panel, (key, heading) in zip(panels, columns.items(), strict=True):
        for place, row in enumerate(rows):
            if cell := row.cells.get(key):
                panel.barh(place, cell.value, color=_COLOURS[row.kind])
                if cell.low is not None and cell.high is not None:
                    panel.hlines(place, cell.low, cell.high, color="black", linewidth=1.2)
                if row.kind == "floor":
                    panel.axvline(cell.value, color="#555555", linestyle=":", linewidth=1)
        if not any(row.cells[key].value for row in rows if key in row.cells):
            panel.set_xlim(0, 1)
        panel.set_title(heading, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(rows)), [row.label for row in rows], parse_math=False)
    panels[0].invert_yaxis()
    return figure


def _heat(table: Table) -> Figure:
    """Draw correlations from -1 to 1. A cell without one is blank."""
    values = np.array([[row.cells[x].value if x in row.cells else np.nan for x in table.columns] for row in table.rows])
    figure = Figure((7.6, 6.6), layout="constrained")
    panel = figure.subplots()
    figure.colorbar(panel.imshow(values, cmap="RdBu_r", vmin=-1, vmax=1), label="Spearman's correlation")
    panel.set_xticks(range(len(table.columns)), list(table.columns.values()))
    panel.set_yticks(range(len(table.rows)), [row.label for row in table.rows])
    panel.set(xlabel="measured", ylabel="requested")
    for y, x in np.argwhere(~np.isnan(values)):
        colour = "white" if abs(values[y, x]) > 0.6 else "black"
        panel.text(x, y, f"{values[y, x]:z.2f}", ha="center", va="center", fontsize=8, color=colour)
    return figure
