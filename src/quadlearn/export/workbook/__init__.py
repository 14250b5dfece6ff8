"""A model as a workbook of tables, charts and live formulas."""
