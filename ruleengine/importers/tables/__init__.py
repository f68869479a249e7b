"""Decision tables: a file is read as a sheet, its layout as a table, and the cells as rules."""
