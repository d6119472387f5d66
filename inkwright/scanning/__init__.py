"""From a phone photo to a document's page."""
