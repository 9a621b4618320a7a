"""The model file: one versioned `.npz` of plain arrays and a JSON header, with no pickle inside."""
