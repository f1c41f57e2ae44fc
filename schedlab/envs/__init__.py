"""The engine that runs any world, its Gymnasium and SB3 interfaces, and a folder per world."""
