"""A model, its tools and the loop between them, told as one stream of events."""
