"""`htmlib run`: the notebooks through papermill."""
