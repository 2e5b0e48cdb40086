"""Small line plots as SVG, so that a report is one file that needs nothing else."""

from collections.abc import Mapping, Sequence
from html import escape

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LEFT, _TOP, _WIDTH, _HEIGHT, _LEGEND_LINE = 48, 32, 400, 240, 16


def line_plot(
    title: str, x_name: str, lines: Mapping[str, Sequence[tuple[float, float]]], diagonal: bool = False
) -> str:
    """Both axes start at 0. Values on the y axis are shares."""
    x_end = 1.0 if diagonal else max([x for points in lines.values() for x, _ in points], default=0) or 1.0

    def place(x: float, y: float) -> tuple[float, float]:
        return round(_LEFT + x / x_end * _WIDTH, 1), round(_TOP + (1 - y) * _HEIGHT, 1)

    bottom = _TOP + _HEIGHT
    parts = [f'<text x="{_LEFT}" y="18" font-weight="bold">{escape(title)}</text>']
    for step in range(5):
        x, y = place(x_end * step / 4, step / 4)
        parts.append(f'<path d="M{_LEFT} {y}h{_WIDTH}" stroke="#ddd"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{step / 4:g}</text>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{x_end * step / 4:g}</text>')
    parts.append(f'<text x="{_LEFT + _WIDTH / 2}" y="{bottom + 32}" text-anchor="middle">{escape(x_name)}</text>')
    if diagonal:
        parts.append(f'<path d="M{_LEFT} {bottom}L{_LEFT + _WIDTH} {_TOP}" stroke="#999" stroke-dasharray="3"/>')
    for number, (name, points) in enumerate(lines.items()):
        colour, dashes = _COLOURS[number % len(_COLOURS)], 5 * (number // len(_COLOURS))
        pen, y = (
            f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"',
            bottom + 48 + number * _LEGEND_LINE,
        )
        spots = [place(*point) for point in points]
        parts.append(f'<polyline {pen} points="{" ".join(f"{x},{y}" for x, y in spots)}"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="2.5" fill="{colour}"/>' for x, y in spots]
        parts.append(f'<path {pen} d="M{_LEFT} {y}h24"/><text x="{_LEFT + 30}" y="{y + 4}">{escape(name)}</text>')
    width, height = _LEFT + _WIDTH + 24, bottom + 48 + len(lines) * _LEGEND_LINE
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(title)}" width="{width}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" style="background:#fff">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
