"""Study files, running, statistics and reports."""
