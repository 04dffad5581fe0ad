"""Training, storing and running models."""
