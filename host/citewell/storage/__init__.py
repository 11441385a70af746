"""SQL, files and live state."""
