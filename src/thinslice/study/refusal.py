"""The error by which any part of the server turns a request down."""


class RefusedError(Exception):
    """A request that the study turns down, with an HTTP status and a message for the rater."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
