"""The README's charts: for each suite, how close each contender comes to the limit, or to a peer."""

from html import escape
from statistics import geometric_mean

from results import GPU, Results

COLOURS = {"tile": "#0b5cad", "untuned": "#6aa6e0", "compile": "#d9730d", "eager": "#efb77c", "ort": "#8c959f"}
WIDTH, TOP, ROW, GAP = 760, 76, 17, 14
# Where the bars start, and the length of one that is at the limit.
LEFT, FULL = 256, 420


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def draw(results: Results, peer: str | None) -> str:
    reference = results.reference(GPU)
    if reference is None:
        raise ValueError("the chart needs a run of `tile` or `untuned`, which measures the limit")
    limits = results.times(peer) if peer else results.column(reference, "limit_us")
    mark = GPU[peer] if peer else "the limit"
    bars, y = [], TOP
    for suite, names in results.by_suite().items():
        names = [name for name in names if name in limits]
        if not names:
            continue
        below_labels = y + 2 * ROW
        bars.append(text(16, y + 11, suite, 'font-weight="600"'))
        bars.append(text(16, y + 11 + ROW, f"{len(names)} cases", 'fill="#59636e"'))
        for contender, label in GPU.items():
            if contender != peer and (ratios := results.ratios(contender, limits, names)):
                share = 1 / geometric_mean(ratios)
                length = FULL * min(share, 1.05)
                note = "" if len(ratios) == len(names) else f", on the {len(ratios)} that it runs"
                bars.append(text(LEFT - 8, y + 11, label, 'text-anchor="end"'))
                bars.append(f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="14" fill="{COLOURS[contender]}"/>')
                bars.append(text(LEFT + length + 6, y + 11, f"{share:.0%}{note}"))
                y += ROW
        y = max(y, below_labels) + GAP

    title = f"Speed as a share of {mark}, on {results.runs[reference]['device']}"
    method = "" if peer else "The limit is an empty dispatch plus the bytes at copy bandwidth. "
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}" role="img"'
        ' font-family="system-ui, sans-serif" font-size="12" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{WIDTH}" height="{y}" rx="6" fill="#fff"/>',
        text(16, 26, title, 'font-size="15" font-weight="600"'),
        text(16, 45, method + "Geometric means; longer is faster.", 'fill="#59636e"'),
        text(LEFT + FULL, TOP - 9, mark.removeprefix("the "), 'text-anchor="middle" fill="#59636e"'),
        f'<path d="M{LEFT + FULL} {TOP - 5}V{y - GAP}" stroke="#c8d1da" stroke-dasharray="3 3"/>',
        *bars,
        "</svg>\n",
    ]
    return "\n".join(lines)
