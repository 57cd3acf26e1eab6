"""Statistics with the seed as the unit, figures, tables and the report."""
