"""Reading and writing tables, for every world."""
