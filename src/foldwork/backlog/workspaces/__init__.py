"""The project's files during a claim: what the base is, what the worker changed, and how to take that back."""
