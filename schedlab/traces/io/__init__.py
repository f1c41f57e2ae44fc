"""Reading and writing files and tables, for every family of formats."""
