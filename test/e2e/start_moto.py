"""Starts moto with patterns that look inside arrays of objects, as EventBridge's do and moto's own do not."""

from moto.events.models import EventPattern
from moto.server import main


def leaves(value, path):
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves(child, [*path, key])
    elif isinstance(value, list):
        for child in value:
            yield from leaves(child, path)
    else:
        yield ".".join(path), value


def values_by_path(event):
    found = {}
    for path, value in leaves(event, []):
        found.setdefault(path, []).append(value)
    return found


EventPattern._flatten_dict = staticmethod(values_by_path)
main(["-H", "127.0.0.1", "-p", "0"])
