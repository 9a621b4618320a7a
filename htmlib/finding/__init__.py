"""Finding things in a picture: its ink, its lines of writing, the best way to cut each, and objects."""
