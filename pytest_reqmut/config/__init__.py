"""Settings and the rest of what pytest was told, read and checked."""
