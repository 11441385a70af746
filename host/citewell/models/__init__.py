"""Calling a model: fitting its window, retries, breakers, failover and images."""
