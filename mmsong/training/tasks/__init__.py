"""What is particular to training each model, in one file a model."""
