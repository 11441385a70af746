"""The few things that every part of the host shares."""
