"""What an edit touched, and which mutants and tests stay the same."""
