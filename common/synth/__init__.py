"""Seeded synthetic data with exact labels."""
