"""Runs a test command in a copy of a tree and tells what became of each test."""
