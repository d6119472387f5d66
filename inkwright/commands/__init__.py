"""`inkwright redact` and `inkwright scan`, on files and folders."""
