#!/usr/bin/env python3
"""Turns the scoreboard's output, on standard input, into docs/scoreboard.md and docs/speed.svg."""

import sys
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

# Each figure as it was printed, by series and then by case.
Board = dict[str, dict[str, str]]

DOCS = Path(__file__).resolve().parent.parent / "docs"
TOKENIZERS = {
    "gpt2": "GPT-2",
    "o200k": "o200k",
    "llama3": "Llama 3's pattern",
    "qwen2-qwen3": "Qwen's pattern",
    "deepseek-v3": "DeepSeek's pattern",
    "ModernBERT-base": "ModernBERT",
    "mistral-v1": "Mistral",
    "bert-base-uncased": "BERT",
    "t5-small": "T5",
}
NAMES = ["english", "code", "russian", "hindi", "arabic", "korean", "chinese", "japanese"]
TEXTS = {name: name.capitalize() for name in NAMES}
EVERYDAY = {"json": "JSON", "html": "HTML", "csv": "CSV", "european": "European", "other-scripts": "Other scripts"}

# A library, and its contenders alone and behind wordcache.
LIBRARIES = [
    ("tokenizers 0.22", "tokenizers-0.22", "text-cache-0.22"),
    ("tiktoken-rs", "tiktoken", "text-cache-tiktoken-vocabulary"),
    ("tokenizers 1.0.1", "tokenizers", "wordcache"),
    ("fastokens", "fastokens", None),
    ("tokie", "tokie", None),
]
OVER_WRAPPED = {
    "text/unseen-over-0.22": "`tokenizers` 0.22",
    "text/unseen-over-tiktoken-with-vocabulary": "`tiktoken-rs`",
    "e2e/vs-tokenizers": "`tokenizers` 1.0.1",
}
AGAINST_FASTOKENS = {
    "text/unseen-vs-fastokens": "Unseen text",
    "text/unseen-text-cache-vs-fastokens": "Unseen text, in a `TextCache`",
    "text/warm-vs-fastokens": "Known words",
    "text/warm-text-cache-vs-fastokens": "Known words, in a `TextCache`",
    "text/unseen-200B-vs-fastokens": "200 unseen bytes",
}
AGAINST_PEERS = {
    "chat/vs-fastokens": "`fastokens`, growing chats",
    "text/unseen-vs-tokie": "`tokie`, unseen text",
}

# Closer to 1 than this, a ratio is within the noise.
LOST = 0.9


def read(lines: Iterable[str]) -> Board:
    board: Board = {}
    for line in lines:
        name, *rest = line.split("\t")
        if len(rest) == 3:
            series, _, case = name.rpartition("/")
            board.setdefault(series, {})[case] = rest[0]
    return board


def number(figure: str) -> float | None:
    """None for a word such as `fails`."""
    return float(figure) if figure[:1].isdigit() else None


def rounded(figure: str) -> str:
    value = number(figure)
    if value is None:
        return figure.replace("-", " ")
    return f"{value:.0f}" if value >= 9.95 else f"{value:.1f}" if value >= 0.995 else f"{value:.2f}"


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(headings) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, rule, *rows])


def ratios(board: Board, labels: dict[str, str], texts: dict[str, str]) -> str:
    columns, rows = texts | {"geomean": "Mean"}, []
    for prefix, label in labels.items():
        for tokenizer, name in TOKENIZERS.items():
            if row := board.get(f"{prefix}/{tokenizer}"):
                cells = [rounded(row.get(text, "")) for text in columns]
                rows.append([f"{label}: {name}", *(f"**{cell}**" if cell[:1] == "0" else cell for cell in cells)])
    return table(["", *columns.values()], rows)


def loading(board: Board) -> str:
    contenders = ["tokenizers-0.22", "text-cache-0.22", "tokenizers", "wordcache", "fastokens", "tokie"]
    rows = []
    for tokenizer, name in TOKENIZERS.items():
        if times := board.get(f"e2e/cold-start-ms/{tokenizer}"):
            peaks = board[f"e2e/peak-MiB/{tokenizer}"]
            cells = (f"{rounded(times[c])} / {rounded(peaks[c])}" if number(times[c]) else "" for c in contenders)
            rows.append([name, *cells])
    headings = ["", "`tokenizers` 0.22", "In a `TextCache`", "1.0.1", "In an `HfTokenizer`", "`fastokens`", "`tokie`"]
    return table(headings, rows)


def losses(board: Board) -> Iterator[list[str]]:
    """The worst case of each kind of row that we lose, and that the tables above do not show."""
    prefixes = OVER_WRAPPED | AGAINST_FASTOKENS | AGAINST_PEERS
    shown = {f"{prefix}/{tokenizer}" for prefix in prefixes for tokenizer in TOKENIZERS}
    kinds: dict[str, list[tuple[float, str]]] = {}
    for series, row in board.items():
        is_ratio = "vs-" in series or "over-0.22" in series or "over-tiktoken" in series
        # These two only repeat other rows.
        if is_ratio and series not in shown and "best-peer" not in series and "spaced" not in series:
            kind, _, tokenizer = series.rpartition("/")
            if series.startswith(("hit/", "prompt/")):
                kind, tokenizer = series, ""
            for case, figure in row.items():
                if case != "geomean" and (value := number(figure)) is not None:
                    kinds.setdefault(kind, []).append((value, f"{tokenizer} {case}".strip()))
    for kind, cases in kinds.items():
        if lost := sorted(case for case in cases if case[0] < LOST):
            yield [f"`{kind}`", f"{len(lost)} of {len(cases)}", f"{lost[0][0]:.2f}", lost[0][1]]


def scoreboard(board: Board) -> str:
    return f"""# Scoreboard

Made by `benches/report.py`. [Benchmarks](benchmarks.md) has the method, the reasons for the rows we lose, and
the command that prints every row. A ratio is our speed over theirs, and is **bold** where we lose. Means are
geometric.

## Over the tokenizer that you wrap

On text that neither has seen. `tiktoken-rs` is wrapped with its vocabulary.

{ratios(board, OVER_WRAPPED, TEXTS)}
## Against the fastest peers

Ours is `HfTokenizer`, unless a row says otherwise. "Other ids" means that the peer disagrees with `tokenizers` on
that text. This table is against `fastokens`:

{ratios(board, AGAINST_FASTOKENS, TEXTS | EVERYDAY)}
{ratios(board, AGAINST_PEERS, TEXTS)}
## Loading and memory

Milliseconds to the first ids / peak MiB after 8 MB of mixed text. `tokie` starts from its own file format.

{loading(board)}
## The other rows we lose

Each kind of row with a ratio under {LOST}. In `over-tiktoken`, `tiktoken-rs` is wrapped without its vocabulary.

{table(["Rows", "Lost", "Worst", "Where"], losses(board))}"""


def chart(board: Board) -> Iterator[str]:
    """One row of bars for each library under each tokenizer, on English and as a mean over the texts."""
    panels, left, span = {"english": "English", "geomean": "Mean of eight texts"}, 215, 230
    speeds = {series: row for series, row in board.items() if series.startswith("MBps/")}
    unit = span / max(float(row.get(text, 0)) for row in speeds.values() for text in panels)
    parts, top = [], 62
    for tokenizer, name in TOKENIZERS.items():
        if f"MBps/{tokenizer}/wordcache" not in speeds:
            continue
        parts.append(f'<text x="10" y="{top + 12}" font-weight="bold">{escape(name)}</text>')
        for library, alone, behind in LIBRARIES:
            if f"MBps/{tokenizer}/{alone}" not in speeds:
                continue
            parts.append(f'<text x="{left - 8}" y="{top + 12}" text-anchor="end">{escape(library)}</text>')
            for column, text in enumerate(panels):
                x = left + column * (span + 90)
                pair = [speeds.get(f"MBps/{tokenizer}/{contender}", {}).get(text) for contender in (alone, behind)]
                figures = [figure for figure in pair if figure]
                # Ours goes first, so that the library's own bar lies on top of it.
                for figure, colour in reversed(list(zip(figures, ["#9aa5b1", "#2b6cb0"]))):
                    parts.append(f'<rect x="{x}" y="{top}" width="{float(figure) * unit:.1f}" height="15" fill="{colour}"/>')
                end = x + max(map(float, figures), default=0) * unit + 5
                parts.append(f'<text x="{end:.1f}" y="{top + 12}">{" → ".join(map(rounded, figures))}</text>')
            top += 19
        top += 10
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + 2 * (span + 90)}" height="{top}" font-family="sans-serif" font-size="12">'
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield '<text x="10" y="22" font-size="14">MB/s on text never seen, on one thread: <tspan fill="#6b7684">■ alone</tspan> → <tspan fill="#2b6cb0">■ behind wordcache</tspan></text>'
    for column, title in enumerate(panels.values()):
        yield f'<text x="{left + column * (span + 90)}" y="50" font-weight="bold">{title}</text>'
    yield from parts
    yield "</svg>"


def main() -> None:
    board = read(sys.stdin)
    if "english" not in board.get("MBps/gpt2/wordcache", {}):
        sys.exit("error: this needs every row of the scoreboard, on a corpus with english.txt")
    (DOCS / "scoreboard.md").write_text(scoreboard(board), encoding="utf-8")
    (DOCS / "speed.svg").write_text("\n".join(chart(board)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
