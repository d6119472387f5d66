"""Our fast network for the paper's job. It is the shipped model."""
