"""Model folders, the light runtime, SavedModel and the other exports."""
