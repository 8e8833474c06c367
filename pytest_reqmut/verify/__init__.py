"""The verifier: it says what plain pytest would say of a mutant.

Start at `verifier`, the interface. `decide` holds the rules of a verdict, `judge` runs the jobs
that those rules ask for, and `scheduler` shares the mutants out among the workers.
"""
