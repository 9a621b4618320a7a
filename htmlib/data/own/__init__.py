"""All the guessing about users' files. The one way in is `reading`."""
