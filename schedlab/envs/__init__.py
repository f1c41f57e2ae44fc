"""The engine that runs any world, its Gymnasium and SB3 faces, and a folder per world."""
