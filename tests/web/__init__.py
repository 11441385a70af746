"""The pages, driven in Chromium against a real server."""
