"""The one error that users are meant to see."""


class Refusal(ValueError):
    """A request that cannot be met. Its message is a sentence that names the cause and the way out."""


class OptionRefusal(Refusal):
    """A refusal that one option can mend. The sentence does not say how to set it: each interface adds that.

    Parameters
    ----------
    option
        The option's name in code, such as ``skip_unknown``.
    value
        What to set it to, if one value is the way out. None leaves the value to the user.
    label
        The words on the control that a page offers, such as "Leave those rows out".
    """

    def __init__(self, sentence: str, option: str, value: object = None, label: str = "") -> None:
        super().__init__(sentence)
        self.option, self.value = option, value
        self.label = label or option.replace("_", " ").capitalize()
