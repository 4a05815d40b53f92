"""The one error that users are meant to see."""


class Refusal(ValueError):
    """A request that cannot be met. Its message is a sentence that names the cause and the way out."""
