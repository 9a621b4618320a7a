"""Data sets, and the reading of users' files and pictures."""
