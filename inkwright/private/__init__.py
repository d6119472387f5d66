"""Deciding what is private in the text of a page."""
