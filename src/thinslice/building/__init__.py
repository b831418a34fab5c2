"""Make new sets, in the layouts that `benchmarks` reads."""

import lazy_loader

# Each name of __init__.pyi loads on first use, so that a decoding process imports only its part.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
