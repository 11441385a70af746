"""Citewell: a self-hosted knowledge assistant."""
