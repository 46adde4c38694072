"""Readings as CSV, JSON lines and a workbook."""
