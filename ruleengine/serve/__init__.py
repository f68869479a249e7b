"""The decision service and its page."""

from ruleengine.serve.app import create_app

__all__ = ["create_app"]
