"""Source that gets past the tests without doing the work."""
