"""All that lies between a user's picture and the network."""
