"""Each measure takes a system and the rig, and returns figures by name."""
