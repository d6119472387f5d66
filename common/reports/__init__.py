"""Tables, ablations and contact sheets."""
