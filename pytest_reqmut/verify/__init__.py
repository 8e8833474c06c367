"""The verifier: it says what plain pytest would say of a mutant.

Start at `verifier`, the interface. `scheduler` shares the mutants out among the workers.
`judge` gives one its verdict: `search` finds a failing test, and `decide` says if that is a kill.
"""
