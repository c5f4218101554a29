"""What a model is offered, and how its calls are read and run."""
