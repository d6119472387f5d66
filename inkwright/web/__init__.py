"""The web page: one working document with a history, and a local server that shows it."""
