"""All that lies between a user's file and a network."""
