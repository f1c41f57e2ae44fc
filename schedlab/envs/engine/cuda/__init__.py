"""The engine on a CUDA card. These modules need the cuda extra."""
