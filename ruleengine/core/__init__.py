"""The meaning of a plan as a small graph, from which every back end derives."""
