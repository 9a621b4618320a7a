"""`htmlib run`: the notebooks through papermill, and then as web pages."""
