"""What one run keeps for the next. All is keyed on content, so it holds in another checkout."""
