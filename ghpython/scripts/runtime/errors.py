"""Exceptions that end a solution without outputs."""


class ComponentError(Exception):
    """Shown as an error message. `code` is the API's error code."""

    def __init__(self, message, code=""):
        # type: (str, str) -> None
        Exception.__init__(self)
        self.text = message
        self.code = code


class ResultPending(Exception):
    """The result is not available yet. `label` is shown under the component."""

    def __init__(self, message, label=""):
        # type: (str, str) -> None
        Exception.__init__(self)
        self.text = message
        self.label = label
