"""Every table column."""
