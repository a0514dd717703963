"""Write the options and calls that a message names in Python as the command line has them."""

import re

OPTION = re.compile(r'`([a-z_]+)=(?:"([\w-]+)"|True|\.\.\.)?`')
CALL = re.compile(r'`([a-z_]+)\(((?:[a-z_]+=(?:True|\.\.\.)|"\w+")?)\)`')


def as_flags(message: str) -> str:
    """`per_source=` gives --per-source, and `check(repair=True)` `framesift check --repair`."""

    def flag(option: re.Match[str]) -> str:
        return f"--{option[1].replace('_', '-')} {option[2] or ''}".strip()

    def command(call: re.Match[str]) -> str:
        argument = OPTION.sub(flag, f"`{call[2]}`").strip('`"')
        return f"`framesift {call[1].replace('_', '-')} {argument}".strip() + "`"

    return OPTION.sub(flag, CALL.sub(command, message))
