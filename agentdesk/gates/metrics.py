"""Figures in a gate's output that may not get worse, such as coverage or a count of warnings."""

import re
from collections.abc import Sequence
from pathlib import Path

from agentdesk.config.schema import Metric
from agentdesk.gates.reports.lines import plain_lines

_NUMBER = re.compile(r"-?\d[\d,_]*(\.\d+)?")


def read_metrics(log: Path, metrics: Sequence[Metric]) -> dict[str, float]:
    """Read each metric from a log.

    A pattern with a group gives the last number that it captures. One with none counts its lines.
    """
    patterns = {metric.name: re.compile(metric.pattern) for metric in metrics}
    figures = {name: 0.0 for name, pattern in patterns.items() if not pattern.groups}
    with log.open("rb") as file:
        for line in plain_lines(file) if patterns else ():
            for name, pattern in patterns.items():
                if not (match := pattern.search(line)):
                    continue
                if not pattern.groups:
                    figures[name] += 1
                elif number := _NUMBER.search(match[1] or ""):
                    figures[name] = float(re.sub("[,_]", "", number[0]))
    return figures
