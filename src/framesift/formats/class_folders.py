"""A class as the name of a folder."""

import re
from hashlib import sha256

# What some file system forbids, drops or takes for a path or a glob, and the escape sign itself.
UNSAFE = re.compile(
    r'[\x00-\x1f\x7f/\\:*?"<>|%\[\]~]|^[. ]|[. ]\Z|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)).'
)
LONGEST = 200  # bytes


def class_folder(name: str) -> str:
    """Return one plain path component, which no other class gets."""
    escaped = UNSAFE.sub(lambda sign: f"%{ord(sign[0]):02X}", name)
    if len(data := escaped.encode()) <= LONGEST:
        return escaped
    return f"{data[:LONGEST].decode(errors='ignore')}~{sha256(data).hexdigest()[:16]}"
