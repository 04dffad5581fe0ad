"""Mistakes that a user can fix. Each message names the file, the place, the cause and the fix."""

from collections.abc import Sequence


class BerthdataError(Exception):
    """Base of every error that the command line shows without a traceback."""


class InputError(BerthdataError, ValueError):
    """An input file or an argument cannot be used."""


class NotFoundError(BerthdataError, FileNotFoundError):
    """A data set, split, run or input is not where it was looked for."""


class SplitError(InputError):
    """The groups at hand cannot be split as asked."""


class DownloadError(BerthdataError):
    """A transfer failed for good."""


class SubmissionError(InputError):
    """A submission cannot be scored. `faults` lists everything that is wrong with it."""

    def __init__(self, name: str, faults: Sequence[str]) -> None:
        super().__init__(name, faults)
        self.name = name
        self.faults = list(faults)

    def __str__(self) -> str:
        return "\n  - ".join([f"{self.name} cannot be scored:", *self.faults])
