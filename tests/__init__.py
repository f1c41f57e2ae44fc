import gc

from schedlab.cli.main import OBJECTS_PER_COLLECTION

# As the command does. Compiling makes garbage fast, and each full collection walks all of Numba and torch.
gc.set_threshold(OBJECTS_PER_COLLECTION)
