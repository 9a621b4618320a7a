"""From a picture to a model's input. Data sets, models, the command and the playground all come through here."""
