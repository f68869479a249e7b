"""Decides a data file or typed-in facts, and sets the conclusions beside what was given."""
