"""What a model is told: the prompt, its budget, and descriptions of the user's objects."""
