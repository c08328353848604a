"""Excel and OpenDocument workbooks."""

import io
import zipfile
from typing import Any

from certlogit._base.arguments import suggestion
from certlogit._base.errors import InputError
from certlogit._base.extras import require
from certlogit._design.columns import plain
from certlogit._files.layout import HEAD_ROWS, Rows, find_header, key, named_cells
from certlogit._files.missing import stripped
from certlogit._files.options import Options, check_size


def read_workbook(raw: bytes, options: Options) -> tuple[Rows, int]:
    """The rows of a sheet, and the header's. A cell that is merged down a column holds for each of its rows."""
    calamine = require("python_calamine", "files", "Reading a workbook")
    book = calamine.CalamineWorkbook.from_filelike(_repacked(raw))
    visible = [one.name for one in book.sheets_metadata if one.visible == calamine.SheetVisibleEnum.Visible]
    name = _best_sheet(book, visible, options) if options.sheet is None else choose(book.sheet_names, options)
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = [[plain(stripped(cell)) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in merged:
        for row in cells[top + 1 : bottom + 1]:
            row[left : left + 1] = cells[top][left : left + 1]
    rows: Rows = {line: row for line, row in enumerate(cells, 1) if row.count("") < len(row)}
    line = find_header(rows, options)
    # A header that is merged over several rows ends with the last of them.
    end = max(
        (bottom + 1 for (top, _), (bottom, _) in merged if top < line <= bottom and bottom + 1 in rows), default=line
    )
    if end > line:
        rows[end] = [upper if lower == "" else lower for upper, lower in zip(rows[line], rows[end], strict=True)]
    return rows, end


def _repacked(raw: bytes) -> io.BytesIO:
    """calamine refuses archives that Excel opens, such as one whose two copies of a time stamp differ."""
    if not raw.startswith(b"PK"):
        return io.BytesIO(raw)
    with zipfile.ZipFile(io.BytesIO(raw)) as given, zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        check_size(sum(member.file_size for member in given.infolist()))
        for name in given.namelist():
            copy.writestr(name, given.read(name))
    packed.seek(0)
    return packed


def choose(names: list[str], options: Options) -> str:
    """The sheet, or R's data frame, that `sheet=` names."""
    sheet = options.sheet
    found = [
        name for at, name in enumerate(names) if sheet == at or (isinstance(sheet, str) and key(name) == key(sheet))
    ]
    if not found and len(names) > 1:
        raise InputError(f"it has no sheet {sheet!r}. {suggestion(sheet, names)}")
    options.sheets += found  # with none, the name may be meant for another file of the command
    return (found or names)[0]


def _best_sheet(book: Any, names: list[str], options: Options) -> str:
    """The first sheet with the most expected names."""
    if len(names) == 1:
        return names[0]
    heads = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEAD_ROWS) for name in names}
    merit = {name: max(named_cells(row, options.expect) for row in head) for name, head in heads.items() if head}
    name = max(merit, key=merit.__getitem__, default=names[0])
    if len(merit) > 1:
        options.note("", f"The sheet {name!r} is read, of {len(merit)}; name another to read it.")
    return name
