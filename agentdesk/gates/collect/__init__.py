"""`report = "auto"`: results from whichever runners a gate's command starts, with the command left as it is."""
