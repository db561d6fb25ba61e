"""Folding: finished work leaves the context, and comes back exactly on request."""
