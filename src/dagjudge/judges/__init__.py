"""Judges: what answers a metric's questions. A judge of your own is a class with two methods."""

import lazy_loader

# The stub beside this file lists the public names. Each one loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
