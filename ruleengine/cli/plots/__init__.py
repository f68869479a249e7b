"""One module for each kind of `ruleengine plot`."""
