"""Cameras take their password in the URL. It must reach no log and no store."""

import re

SECRET_FIELD = re.compile(
    r"(?i)((?:(?:pas|pw|secret|token|key|auth|sig|cred|user|usr|login)[\w-]*|(?<=[?&;])p)=)"
    r".*?(?=[&;_][a-z][\w-]*=|$)",
    re.DOTALL,
)


def without_secrets(text: str) -> str:
    """Take the login out of a URL, and blank the values of fields such as `password=`."""
    before, is_url, rest = text.partition("://")
    if not is_url:
        return text
    rest = SECRET_FIELD.sub(r"\1***", re.sub(r"^[^/?#]*@", "", rest))
    return f"{before}://{rest.rpartition('@')[2]}"  # a password may hold a slash too
