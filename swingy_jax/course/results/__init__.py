"""The results of grading: as data, as text, and as a folder of tables and pages."""
