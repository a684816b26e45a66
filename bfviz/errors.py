"""The error for anything that the user can put right."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown to the user as it is."""


class OptionError(InputError):
    """A bad value of one option, which a door may call by its own name. `complaint` follows that name."""

    def __init__(self, option: str, complaint: str) -> None:
        super().__init__(option, complaint)
        self.option, self.complaint = option, complaint

    def __str__(self) -> str:
        return f"{self.option} {self.complaint}"
