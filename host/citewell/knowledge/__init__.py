"""Documents, who may read them, ingestion and hybrid search."""
