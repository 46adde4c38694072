"""Readings as CSV, JSON lines and a workbook, and sheets as PDFs."""
