"""Tables as text for a terminal, and as JSON, CSV or one self-contained page."""

import base64
import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, astuple, fields, replace
from pathlib import Path
from typing import Any

from impasto.errors import ImpastoError, errors_about
from impasto.evaluation.scores import Score, Table
from impasto.media.files import written_atomically
from impasto.paths import AnyPath

THUMBNAIL_SIDE = 480
COLUMN_GAP = "   "


def as_lines(table: Table, width: int) -> Iterator[str]:
    """A table as lines of text. Columns that do not fit in `width` go into further blocks."""
    row_names = _padded(["", *table.rows])
    blocks: list[list[str]] = []
    for column in table.columns:
        cells = _padded([column, *(str(row.get(column, "-")) for row in table.rows.values())])
        if not blocks or len(blocks[-1][0] + COLUMN_GAP + cells[0]) > width:
            blocks.append(row_names)
        blocks[-1] = [
            line + COLUMN_GAP + cell for line, cell in zip(blocks[-1], cells, strict=True)
        ]
    yield f"{table.title}, with 95% intervals"
    for block in blocks:
        yield from (line.rstrip() for line in block)
        yield ""
    yield from table.notes


def _padded(cells: list[str]) -> list[str]:
    width = max(len(cell) for cell in cells)
    return [cell.ljust(width) for cell in cells]


def _as_json(tables: Sequence[Table]) -> str:
    return json.dumps([asdict(table) for table in tables], indent=1)


def _escape_formula(cell: str) -> str:
    """A spreadsheet would run a name that begins like a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _as_csv(tables: Sequence[Table]) -> str:
    lines = io.StringIO()
    writer = csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["measure", "method", "column", *(field.name for field in fields(Score))])
    for table in tables:
        for name, row in table.rows.items():
            for column, score in row.items():
                labels = [_escape_formula(label) for label in (table.title, name, column)]
                writer.writerow([*labels, *astuple(score)])
    # Without the byte-order mark, Excel reads the file in the local code page.
    return "\ufeff" + lines.getvalue()


def _as_html(tables: Sequence[Table]) -> str:
    import jinja2

    from impasto.media.images import read_picture
    from impasto.media.writing import jpeg_bytes

    def thumbnail(path: str) -> str:
        picture = read_picture(path)
        small = picture.fitted(min(THUMBNAIL_SIDE, max(picture.size)))
        return "data:image/jpeg;base64," + base64.b64encode(jpeg_bytes(small.rgb)).decode()

    page = jinja2.Environment(autoescape=True).from_string(
        Path(__file__).with_name("report.html").read_text("utf-8")
    )
    return page.render(tables=tables, thumbnail=thumbnail, scale_end=_scale_end)


def _scale_end(table: Table) -> float:
    """The value at the right end of a table's bars."""
    return max([1, *(score.high for row in table.rows.values() for score in row.values())])


def writer_for(path: Path) -> Callable[[Sequence[Table]], str]:
    """The function that turns tables into the text of the format that `path` names."""
    writers = {".json": _as_json, ".csv": _as_csv, ".html": _as_html}
    if path.suffix.lower() not in writers:
        raise ImpastoError(f"a report is written as one of {', '.join(writers)}", path)
    return writers[path.suffix.lower()]


def write_report(tables: Table | Sequence[Table], path: AnyPath, *, force: bool = False) -> None:
    """Write a .json, .csv or .html file. One that exists is replaced only with `force`."""
    text = writer_for(Path(path))([tables] if isinstance(tables, Table) else tables)
    with written_atomically(Path(path), force=force) as draft:
        draft.write_bytes(text.encode(errors="replace"))


def read_report(path: Path) -> list[Table]:
    """The tables of a JSON report."""
    with errors_about(path):
        try:
            return [_parse_table(table) for table in json.loads(path.read_bytes())]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ImpastoError("not a JSON report of impasto evaluate") from error


def _parse_table(table: dict[str, Any]) -> Table:
    rows = {
        name: {column: Score(**cell) for column, cell in row.items()}
        for name, row in table["rows"].items()
    }
    return replace(Table(**table), rows=rows)
