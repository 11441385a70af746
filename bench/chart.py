"""The ratios as an SVG chart: a bar for each, on a logarithmic axis, with a tick at its target."""

import math
from html import escape

from bench.report import number

WIDTH, LEFT, RIGHT, TOP, ROW = 860, 400, 76, 56, 26
# It paints its own background, so that it also reads on a page whose theme differs from the system's.
STYLE = """
svg { --paper: #fff; --ink: #1f2328; --soft: #59636e; --grid: #d8dee4; --met: #0969da; --missed: #bc4c00 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --soft: #9198a1; --grid: #30363d; --met: #4493f8; --missed: #f0883e }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
.soft { fill: var(--soft) } .paper { fill: var(--paper) } .met { fill: var(--met) } .missed { fill: var(--missed) }
.grid { stroke: var(--grid) } .target { stroke: var(--ink); stroke-width: 2 }
"""
TITLE = "How many times better Citewell is"
KEY = "A tick marks the target; an orange bar falls short of it"


def chart(lines):
    """Of the lines that have a ratio and a target. None without any."""
    if not (lines := [line for line in lines if line.ratio and line.target_ratio]):
        return None
    values = [1, 2, *(line.ratio for line in lines), *(line.target_ratio for line in lines)]
    low, high, bottom = min(values), max(values), TOP + ROW * len(lines)

    def x(ratio):
        return round(LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio / low) / math.log(high / low), 1)

    parts = [
        f"<title>{TITLE}</title><style>{STYLE}</style>",
        '<rect class="paper" width="100%" height="100%" rx="6"/>',
        f'<text x="16" y="30" style="font-weight: 600; font-size: 15px">{TITLE}</text>',
        f'<text class="soft" x="{WIDTH - 16}" y="30" text-anchor="end">{KEY}</text>',
    ]
    for mark in (step * 10**power for power in range(-2, 5) for step in (1, 3)):
        if low <= mark <= high:
            parts.append(f'<path class="grid" d="M{x(mark)} {TOP - 4}V{bottom}"/>')
            parts.append(f'<text class="soft" x="{x(mark)}" y="{bottom + 18}" text-anchor="middle">{mark:g}×</text>')
    for place, line in enumerate(lines):
        y, (start, end) = TOP + ROW * place, sorted((x(1), x(line.ratio)))
        label = f'{escape(line.work)} <tspan class="soft">· {escape(line.peer)}</tspan>'
        colour = "met" if line.met else "missed"
        parts += [
            f'<text x="{LEFT - 12}" y="{y + 15}" text-anchor="end">{label}</text>',
            f'<rect class="{colour}" x="{start}" y="{y + 4}" width="{end - start:.1f}" height="14" rx="2"/>',
            f'<path class="target" d="M{x(line.target_ratio)} {y + 1}v20"/>',
            f'<text x="{WIDTH - 16}" y="{y + 15}" text-anchor="end">{number(line.ratio)}×</text>',
        ]
    size = f'width="{WIDTH}" viewBox="0 0 {WIDTH} {bottom + 34}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size}>', *parts, "</svg>\n"])
