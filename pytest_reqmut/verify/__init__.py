"""The verifier: what a new, plain pytest process would say about an edit, or about a new test."""
