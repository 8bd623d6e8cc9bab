"""The SVG of a chart's columns. A suite's overview has 600, which a template draws ten times more slowly."""

from collections.abc import Iterator
from html import escape

from django.utils.safestring import SafeString, mark_safe

from evalhub.common.charts import Chart, Column


def chart_columns(chart: Chart, small: object) -> SafeString:
    labelled = [column for column in chart.columns if column.labelled][:: 2 if small else 1]
    labels = (f'<text x="{c.x}%" y="100%" dy="17" text-anchor="middle">{escape(c.slot.label)}</text>' for c in labelled)
    return mark_safe("\n".join([*labels, *("".join(_column(column, bool(small))) for column in chart.columns)]))


def _column(column: Column, is_small: bool) -> Iterator[str]:
    slot, x, left, point, second = column.slot, column.x, column.left, column.point, column.second
    readout, second_readout, mark = escape(slot.readout), escape(slot.second_readout), escape(slot.mark)
    link = f'href="{escape(slot.url)}"' + (' tabindex="-1"' if is_small else "")
    role = link if slot.url else 'role="img" tabindex="0"'
    said = " · ".join(filter(None, [readout, second_readout if second else None, mark]))
    yield f'<a class="slot" {role} aria-label="{said}">'
    yield f'<rect class="target" x="{left}%" width="{column.width}%" height="100%"/>'
    if mark:
        yield f'<line class="mark" x1="{left}%" x2="{left}%" y2="100%"/>'
    if point and column.alone:
        yield f'<line class="whisker" x1="{x}%" x2="{x}%" y1="{point.low}%" y2="{point.high}%"/>'
    if point:
        yield f'<circle class="dot" cx="{x}%" cy="{point.y}%" r="{2 if is_small else 3}"/>'
    if second:
        yield f'<line class="second" x1="{x}%" x2="{x}%" y1="{second.low}%" y2="{second.high}%"/>'
        yield f'<circle class="second" cx="{x}%" cy="{second.y}%" r="4"/>'
    yield f'<text class="readout" x="-40" y="{-25 if second else -11}">{readout}</text>'
    if second:
        yield f'<text class="readout" x="-40" y="-11">{second_readout}</text>'
    yield f"<title>{mark}</title></a>" if mark else "</a>"
