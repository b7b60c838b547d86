"""Writes a spreadsheet, and reads it back."""

import io

import openpyxl
from inputs import records
from openpyxl.styles import Font

book, file = openpyxl.Workbook(), io.BytesIO()
for it in records(15_000):
    book.active.append([it["id"], it["name"], it["price"], ", ".join(it["tags"]), it["sold"], f"=C{it['id'] + 1}*2"])
for cell in book.active["B"]:
    cell.font = Font(bold=True)
book.save(file)
for row in openpyxl.load_workbook(file).active.iter_rows(values_only=True):
    print(row)
