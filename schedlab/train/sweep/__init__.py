"""`schedlab sweep`: training at many settings, and choosing among them on validation."""
