"""The networks, stage by stage, on plain arrays. Nothing here knows a data set, a folder or a plot."""
