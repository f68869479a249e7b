"""Finds rules that parse, but mean something other than they seem to say.

Such a ruleset still loads, so that it can be edited and upgraded. Deciding with it is refused.
"""
