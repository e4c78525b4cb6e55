"""The built-in plugins. They import only `streamrec.api`, like third-party plugins.

In docstrings, array shapes use d for the feature dimension.
"""
