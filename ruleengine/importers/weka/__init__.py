"""The models that Weka prints as text."""
