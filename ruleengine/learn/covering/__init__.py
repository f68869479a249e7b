"""Learners that build rules one test at a time."""
