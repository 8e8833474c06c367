"""What every stage shares: the model, IDs, edits, and the project's files."""
