"""The engine on a GPU. These modules need the cuda extra."""
