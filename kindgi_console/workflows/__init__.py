"""Changes that span apps: explicit calls to their services, in order, in one transaction."""
