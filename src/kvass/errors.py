"""The exceptions that Kvass raises on its own account."""


class Error(Exception):
    """The base of every error that is Kvass's own, as opposed to one that an item raised."""


class CompileError(Error):
    """The function, or a value that it reaches, cannot be compiled."""


class RaceError(Error):
    """An item writes to something that another item can reach."""


class DeviceError(Error):
    """A device is missing, lacks a feature, or failed."""


class FormatError(Error):
    """A saved file is damaged, or was written by a newer release."""
