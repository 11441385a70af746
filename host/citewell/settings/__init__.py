"""Sections and credentials: the encrypted store, and its editors."""
