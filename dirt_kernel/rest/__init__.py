"""`dirt serve`: a Workbench over HTTP. `registry` and `remote` are the CLI's way to it."""
