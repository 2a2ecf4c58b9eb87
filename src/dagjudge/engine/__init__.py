"""Runs a compiled metric on a case: expressions, the walk, and the reasons for a result."""

import lazy_loader

# What a new node kind needs. The stub beside this file lists the names.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
