"""An episode under way, as a picture or as text."""
