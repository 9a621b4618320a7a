"""How work is run: compiled kernels, threads and whole-or-nothing writes."""
