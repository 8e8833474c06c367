"""What runs beside the user's tests. Nothing here imports libcst or rich."""
