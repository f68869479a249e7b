"""The core as formulas over fields that may be null, for PMML and DMN."""
