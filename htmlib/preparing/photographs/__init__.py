"""All the guessing about what is ink in a photograph. The one way in is `ink.find_ink`."""
