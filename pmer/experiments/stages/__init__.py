"""One module a stage: functions on data in memory, and a `run` from archives to an archive."""
