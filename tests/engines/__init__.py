"""One contract for every search engine, and the ranking that is built on it."""
