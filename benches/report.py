#!/usr/bin/env python3
"""Turns the scoreboard's output, on standard input, into docs/scoreboard.md and docs/speed.svg."""

import sys
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
CHARTED = ["gpt2", "o200k", "mistral-v1", "bert-base-uncased", "t5-small"]


def read(lines):
    """{series: {case: (measured, target, verdict)}}, in the scoreboard's order."""
    board = {}
    for line in lines:
        name, *rest = line.rstrip("\n").split("\t")
        if len(rest) == 3:
            series, _, case = name.rpartition("/")
            board.setdefault(series, {})[case] = rest
    return board


def cell(measured, target, verdict):
    try:
        value = float(measured)
        measured = f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    except ValueError:
        pass
    return f"**{measured}** ({target})" if verdict == "short" else measured


def tables(board):
    """One table for each kind of row and set of columns."""
    groups = {}
    for series, row in board.items():
        kind = series.split("/")[0]
        known = [key for key in groups if key[0] == kind and set(row) - {"geomean"} <= set(key[1])]
        key = known[0] if known else (kind, tuple(case for case in row if case != "geomean"))
        groups.setdefault(key, []).append(series)
    heading = None
    for (kind, cases), members in sorted(groups.items(), key=lambda group: group[0][0]):
        if kind != heading:
            heading = kind
            yield f"## {kind}\n"
        cases = [*cases, *["geomean"] * any("geomean" in board[series] for series in members)]
        yield "| | " + " | ".join(cases) + " |"
        yield "|---|" + "--:|" * len(cases)
        for series in sorted(members, key=lambda series: series.split("/")[1]):
            cells = (cell(*board[series][case]) if case in board[series] else "" for case in cases)
            yield f"| `{series.partition('/')[2]}` | " + " | ".join(cells) + " |"
        yield ""


def chart(board):
    """One panel a tokenizer, one bar a text, and a line where the two are equally fast."""
    panels = {name: board[key] for name in CHARTED if (key := f"e2e/vs-tokenizers/{name}") in board}
    texts = [case for case in next(iter(panels.values())) if case != "geomean"]
    unit = 125 / max(float(row[0]) for panel in panels.values() for row in panel.values())
    width, height = 90 + 165 * len(panels), 75 + 22 * len(texts)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">'
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield '<text x="10" y="20" font-size="14">Speed on unseen text, as a multiple of tokenizers 1.0.1 (line: equal)</text>'
    for row, text in enumerate(texts):
        yield f'<text x="10" y="{72 + 22 * row}">{escape(text)}</text>'
    for column, (name, panel) in enumerate(panels.items()):
        left = 85 + 165 * column
        yield f'<text x="{left}" y="48" font-weight="bold">{escape(name)}</text>'
        for row, text in enumerate(texts):
            ratio, top = float(panel[text][0]), 59 + 22 * row
            colour = "#2b6cb0" if ratio >= 1 else "#c05621"
            yield f'<rect x="{left}" y="{top}" width="{ratio * unit:.1f}" height="17" fill="{colour}"/>'
            yield f'<text x="{left + max(ratio, 1) * unit + 4:.1f}" y="{top + 13}">{ratio:.1f}</text>'
        yield f'<path d="M{left + unit:.1f} 55V{height - 16}" stroke="black"/>'
    yield "</svg>"


def main():
    board = read(sys.stdin)
    verdicts = [row[2] for series in board.values() for row in series.values()]
    intro = [
        "# Scoreboard\n",
        "Made by `benches/report.py`. [Benchmarks](benchmarks.md) has the method and explains the rows.",
        f"Of the rows with a target, {verdicts.count('ok')} meet it. The {verdicts.count('short')} that fall short are **bold**, with the target beside them.\n",
    ]
    (DOCS / "scoreboard.md").write_text("\n".join([*intro, *tables(board)]))
    (DOCS / "speed.svg").write_text("\n".join(chart(board)) + "\n")


main()
