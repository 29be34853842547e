"""Views that span apps or call a workflow. No app imports this package."""
