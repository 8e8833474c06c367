"""Which requirement owns each piece of code."""
