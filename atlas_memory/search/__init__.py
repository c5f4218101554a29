"""Finding entities: by keyword, by meaning, or by both."""
