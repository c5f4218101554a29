"""What a chat needs of Atlas beside its tools: a brief before the model speaks, and a check afterwards."""
