"""Tables laid out from plain numbers and sentences. Nothing here knows a `Model`."""
