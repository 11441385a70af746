"""Finding, loading and installing plugins, and the registry of what they offer."""
