"""The kinds of level. Each owns its way up, its way down and its parameters.

The papers' networks are a `PatchLevel` under `TupleLevel`s. The default is a `SoftPatchLevel` under `SoftLevel`s.
"""
