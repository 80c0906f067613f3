"""Naming and grouping the emotions in speech."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a command imports only what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
