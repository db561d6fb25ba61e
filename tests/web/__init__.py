"""A package, so that the shared browser closes after these tests: its event loop would get in the way of others."""
