"""`kindgi test-set try`: runs an agent version on a test set locally, and reports the results."""
