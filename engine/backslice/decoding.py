"""Turns a file that a user saved into text."""


def decode(data: bytes) -> tuple[str, str]:
    """The text without its byte-order mark, and its encoding: utf_8, utf_16 or latin_1."""
    from charset_normalizer import from_bytes  # It is slow to load, and most commands need none.

    # Code does not look like prose, so the sample is kept too small to rule an encoding out.
    # Any bytes are valid Latin-1, so there is always a match.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
        cp_isolation=["utf_8", "utf_16", "latin_1"],
    )[0]
    return str(match), match.encoding
