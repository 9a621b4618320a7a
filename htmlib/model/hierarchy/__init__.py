"""The second paper's network: several levels, pretrained on movies and refined on labels."""
