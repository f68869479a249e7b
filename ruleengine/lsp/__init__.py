"""The language server: what an editor needs to know about rule files."""
