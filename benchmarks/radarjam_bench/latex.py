"""Any text as LaTeX that pdfLaTeX compiles with no package."""

import re
import unicodedata
from string import ascii_letters

_COMMANDS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After a row's end, LaTeX would read [ and * as options.
    **{character: f"{{{character}}}" for character in "[*"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: character for character in "–—…×±°µßæÆøØłŁœŒ‘’“”"},  # noqa: RUF001
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\texttt{\char34}",
    "ε": r"$\varepsilon$",
    "λ": r"$\lambda$",  # Unicode spells it "lamda".
    "Λ": r"$\Lambda$",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "→": r"$\to$",
}
_COMMANDS |= {
    letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$"
    for letter in "αβγδζηθικμνξπρστυφχψω"
}
_COMMANDS |= {
    letter: f"$\\{unicodedata.name(letter).split()[-1].title()}$" for letter in "ΓΔΘΞΠΣΦΨΩ"
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def _character(character: str) -> str:
    if character in _COMMANDS or character.isascii():
        return _COMMANDS.get(character, character if character.isprintable() else " ")
    parts = unicodedata.normalize("NFD", character)
    if (letter := parts[0]) in ascii_letters and (accent := _ACCENTS.get(parts[1:])):
        return f"\\{accent}{{{letter}}}"
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, so it prints the code point.
    return f"{{\\ifdefined\\Umathcode {character}\\else(U+{ord(character):04X})\\fi}}"


def escape(text: str) -> str:
    """LaTeX that prints `text`."""
    return re.sub("-(?=-)", "-{}", "".join(map(_character, text)))
