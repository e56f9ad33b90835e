"""Reports, comparisons and advice as lines of toned text. The terminal and the dashboard each colour them."""

from seatrial.core.layout.advice import advice_lines
from seatrial.core.layout.comparison import change_lines, comparison_lines
from seatrial.core.layout.exchange import frame_lines, parts_of, timing_of
from seatrial.core.layout.lines import Line, mark, with_code
from seatrial.core.layout.matrix import column_names, matrix_lines, matrix_rows
from seatrial.core.layout.report import (
    check_line,
    conclusion_lines,
    estimate,
    finding_lines,
    report_lines,
    target_line,
    verdict_line,
)

__all__ = [
    "Line",
    "advice_lines",
    "change_lines",
    "check_line",
    "column_names",
    "comparison_lines",
    "conclusion_lines",
    "estimate",
    "finding_lines",
    "frame_lines",
    "mark",
    "matrix_lines",
    "matrix_rows",
    "parts_of",
    "report_lines",
    "target_line",
    "timing_of",
    "verdict_line",
    "with_code",
]
