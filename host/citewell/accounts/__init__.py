"""Users, org tags, tokens, limits and balances."""
