"""How a gradient changes a parameter: methods, regularizers, schedules and averaging."""
