"""The rule language: values, syntax tree, parser, printer and stored forms."""
