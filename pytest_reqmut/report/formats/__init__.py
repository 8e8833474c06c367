"""One module for each kind of --reqmut-report. Each has `render(figures, outcomes, root)`."""
