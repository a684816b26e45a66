"""The error for anything that the user can put right."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown to the user as it is."""
