"""Design text to tokens, tokens to a tree, and the tree to each facet's nesting parents.

design  = part {"x" part} | part {":" part}        "×" is "x", and "in" is ":"
part    = name | "`" any text "`" | "(" design ")"  a backtick in the text is doubled
"""

import re
import unicodedata
from dataclasses import dataclass

from gtheory.core import limits
from gtheory.core.errors import DesignError
from gtheory.core.wording import quote

_WORD = r"[^\s:()×`+*/|~,]+"
_TOKEN = re.compile(rf"`(?P<quoted>(?:[^`]|``)*)`|(?P<word>{_WORD})|(?P<sign>\S)")
_OPERATORS = {"x": "x", "×": "x", "in": ":", ":": ":", "(": "(", ")": ")"}
_REFUSED = {
    "+": 'R\'s "+" is not used here. Cross facets with x, as in "item x coder"; interactions are implied.',
    "*": 'R\'s "*" is not used here. Cross facets with x: "item*coder" is "item x coder".',
    "/": 'R\'s "/" is not used here. Write the inner facet first: "doc/item" is "item:doc".',
    "|": 'R\'s "|" is not used here. Name only the facets: "(1|item) + (1|coder)" is "item x coder".',
    "~": 'R\'s "~" is not used here. Name only the facets, as in "item x coder", and give the score as `score`.',
    ",": 'Join facets with x where they are crossed ("item x coder") or : where nested ("item:doc").',
    "`": "This backtick is never closed.",
}


@dataclass(frozen=True)
class Token:
    kind: str  # "name", "x", ":", "(", ")" or "end"
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Group:
    operator: str
    parts: tuple["Token | Group", ...]


def point_at(text: str, token: Token, message: str) -> str:
    """The message, then the design with carets under the token."""
    from rich.cells import cell_len

    line = re.sub(r"\s", " ", text)
    carets = " " * cell_len(line[: token.start]) + "^" * max(1, cell_len(line[token.start : token.end]))
    return f"{message}\n\n    {line}\n    {carets}"


def tokenize(text: str) -> list[Token]:
    limits.check(len(text), limits.DESIGN_CHARACTERS, "characters in the design", "Shorten it.", DesignError)
    tokens = []
    for match in _TOKEN.finditer(text):
        word = (match["quoted"].replace("``", "`") if match["quoted"] is not None else match[0]).strip()
        kind = "name" if match["quoted"] is not None else _OPERATORS.get(word, "name")
        token = Token(kind, unicodedata.normalize("NFC", word), *match.span())
        if match["sign"] in _REFUSED:
            message = _REFUSED[word]
            if word == "/" and (pair := re.search(rf"({_WORD})\s*/\s*({_WORD})", text)):
                message = message.replace("doc/item", pair[0]).replace("item:doc", f"{pair[2]}:{pair[1]}")
            raise DesignError(point_at(text, token, message))
        if not word:
            raise DesignError(point_at(text, token, "There is no name between these backticks."))
        tokens.append(token)
    return [*tokens, Token("end", "", len(text), len(text))]


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokenize(text)[::-1]

    def fail(self, token: Token, message: str) -> DesignError:
        return DesignError(point_at(self.text, token, message))

    def design(self, depth: int) -> Token | Group:
        parts = [self.part(depth)]
        operator = None
        while (token := self.tokens[-1]).kind not in (")", "end"):
            kind = "x" if token.text == "X" else token.kind
            if kind not in ("x", ":"):
                raise self.fail(token, "Expected x or : here. Put a name that holds spaces in backticks: `my item`.")
            if operator not in (None, kind):
                readings = '"a x (b:c)" or "(a x b):c"' if kind == ":" else '"(a:b) x c" or "a:(b x c)"'
                raise self.fail(token, f"Crossing and nesting mix here. Add parentheses to say which: {readings}.")
            operator = kind
            self.tokens.pop()
            parts.append(self.part(depth))
        return Group(operator, tuple(parts)) if operator else parts[0]

    def part(self, depth: int) -> Token | Group:
        token = self.tokens.pop()
        if token.kind == "name":
            return token
        if token.kind != "(":
            hint = f" If a column is called {token.text}, put it in backticks." if token.text in ("x", "in") else ""
            raise self.fail(token, f'Expected the name of a facet here, as in "item x coder".{hint}')
        if depth == limits.DESIGN_DEPTH:
            raise self.fail(token, f"Parentheses nest too deeply; the limit is {limits.DESIGN_DEPTH}.")
        inner = self.design(depth + 1)
        if self.tokens.pop().kind != ")":
            raise self.fail(token, "This parenthesis is never closed.")
        return inner


def parse(text: str) -> Token | Group:
    parser = _Parser(text)
    tree = parser.design(0)
    if parser.tokens[-1].kind != "end":
        raise parser.fail(parser.tokens[-1], "This parenthesis closes nothing.")
    return tree


def leaves(node: Token | Group) -> list[Token]:
    return [node] if isinstance(node, Token) else [token for part in node.parts for token in leaves(part)]


def nesting(text: str, tree: Token | Group) -> dict[str, frozenset[str]]:
    """Each facet, in order of first mention, with every facet that it is nested in."""
    tokens = {token.text: token for token in leaves(tree)}
    limits.check(len(tokens), limits.FACETS, "facets", "Leave some out, or analyse their levels apart.", DesignError)
    parents: dict[str, set[str]] = {name: set() for name in tokens}

    def visit(node: Token | Group, seen: set[str]) -> None:
        if isinstance(node, Token):
            if node.text in seen:
                message = f"{quote(node.text)} appears twice. Only a nesting parent may repeat."
                raise DesignError(point_at(text, node, message))
            seen.add(node.text)
            return
        for place, part in enumerate(node.parts):
            is_parent = node.operator == ":" and place > 0
            visit(part, set() if is_parent else seen)
            for child in leaves(node.parts[place - 1]) if is_parent else ():
                parents[child.text].update(token.text for token in leaves(part))

    visit(tree, set())
    for via in parents:
        for above in parents.values():
            if via in above:
                above |= parents[via]
    for name, above in parents.items():
        if name in above:
            raise DesignError(point_at(text, tokens[name], f"{quote(name)} is nested in itself."))
    return {name: frozenset(above) for name, above in parents.items()}


def spell(name: str) -> str:
    """A name as it must be written in a design."""
    return name if re.fullmatch(_WORD, name) and name not in _OPERATORS else f"`{name.replace('`', '``')}`"


def unparse(node: Token | Group) -> str:
    if isinstance(node, Token):
        return spell(node.text)
    parts = [unparse(part) if isinstance(part, Token) else f"({unparse(part)})" for part in node.parts]
    return (" x " if node.operator == "x" else ":").join(parts)


def names_in(effect: str) -> list[str]:
    """The facets that an effect's label mentions, however it joins them."""
    found: list[str] = []
    previous = ""
    for token in tokenize(effect.replace("*", ":")):
        if token.kind == "name":
            found.append(f"{found.pop()} {token.text}" if previous == "name" else token.text)
        previous = token.kind
    return found
