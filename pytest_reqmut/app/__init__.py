"""The wiring: settings, the pytest session and the pipeline."""
