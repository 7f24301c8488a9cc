"""What the pickles of images, batches and tensors share."""


def check_version(what: str, version: int, newest: int) -> None:
    """Refuses a pickle that a later release wrote."""
    if version > newest:
        raise ValueError(f"this {what} was pickled in format {version}; upgrade headrace to read it")
