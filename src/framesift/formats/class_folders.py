"""Turn a class name into a safe folder name."""

import re
from hashlib import sha256

# Characters and names that some file system or glob treats specially, and the escape character.
UNSAFE = re.compile(
    r'[\x00-\x1f\x7f/\\:*?"<>|%\[\]~]|^[. ]|[. ]\Z|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)).'
)
LONGEST = 200  # bytes


def class_folder(name: str) -> str:
    """Return a single path component that is unique to this class."""
    escaped = UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name)
    if len(data := escaped.encode()) <= LONGEST:
        return escaped
    return f"{data[:LONGEST].decode(errors='ignore')}~{sha256(data).hexdigest()[:16]}"
