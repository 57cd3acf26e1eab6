"""Reading a download: who handed in which files. Nothing here runs a student's code."""
