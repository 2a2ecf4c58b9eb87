"""Figures about a whole run. A report evaluator is a function from a Run to findings."""

import lazy_loader

# The stub beside this file lists the public names. Each one loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
