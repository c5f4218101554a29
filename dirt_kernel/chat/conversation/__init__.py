"""What was said and done: events, turns, saved files and recordings."""
