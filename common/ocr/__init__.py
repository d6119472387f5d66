"""The text detector and the reference readers."""
