"""How costs grow: each piece of work at the usual size, and at ten times it or more."""
