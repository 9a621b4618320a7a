"""Each algorithm in plain NumPy, as the papers write it: made to be read, and far too slow for real data.

The tests hold the fast kernels to these versions.
"""

from htmlib.plain import audit, finding, groups, hsr, messages, nodes, single, soft

__all__ = ["audit", "finding", "groups", "hsr", "messages", "nodes", "single", "soft"]
