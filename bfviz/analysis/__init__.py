"""What is worked out from a finished run: effects, explanations and predictions."""
