"""Mutation testing by requirement. The public surface is the options, the marker and the hooks."""
