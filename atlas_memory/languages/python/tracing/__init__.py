"""Recording the calls that a running program makes."""
