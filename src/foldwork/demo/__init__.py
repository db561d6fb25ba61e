"""`foldwork demo`: a scripted agent in the real host, with and without foldwork."""
