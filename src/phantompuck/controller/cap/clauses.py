"""Horn clauses without nested terms, their written form, and forward chaining.

An atom is plain text, such as `cup(a)`, so a state of the world is a set of strings. A term that
starts with a capital is a variable.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from phantompuck.core.errors import BadInput

Atom = str
"""A statement written as text, such as `cup(a)`."""
Facts = frozenset[Atom]
"""The statements that are true in one state of the world."""
Binding = Mapping[str, str]

MAX_PREMISES = 32
MAX_MATCHES = 200_000
"""A theory that needs more work than this to run forward is refused."""

_TERM = r'"[^"]*"|\d+\.\d+|\w[\w-]*'
_TOKEN = re.compile(rf"%[^\n]*|{_TERM}|:-|\S")


@dataclass(frozen=True, slots=True)
class Clause:
    """`head` holds if all of `body` does. With no body, it is a fact."""

    head: Atom
    body: tuple[Atom, ...] = ()

    def __str__(self) -> str:
        return f"{self.head} :- {', '.join(self.body)}." if self.body else f"{self.head}."


def atom(name: str, *terms: object) -> Atom:
    """The atom with this name and these terms: `atom("on", "cup", 1)` is `on(cup, 1)`."""
    return f"{name}({', '.join(map(str, terms))})" if terms else name


@lru_cache(maxsize=4096)
def split(text: Atom) -> tuple[str, ...]:
    """An atom's name, then its terms: `split("on(cup, 1)")` is `("on", "cup", "1")`."""
    return tuple(re.findall(_TERM, text))


def variables(text: Atom) -> set[str]:
    return {term for term in split(text)[1:] if term[0].isupper()}


def substitute(text: Atom, binding: Binding) -> Atom:
    name, *terms = split(text)
    return atom(name, *(binding.get(term, term) for term in terms))


def unify(pattern: Atom, fact: Atom, binding: Binding) -> Binding | None:
    """`binding`, extended so that `pattern` becomes `fact`; or `None` if it cannot."""
    wanted, given = split(pattern), split(fact)
    if wanted[0] != given[0] or len(wanted) != len(given):
        return None
    bound = dict(binding)
    for term, value in zip(wanted[1:], given[1:], strict=True):
        if (bound.setdefault(term, value) if term[0].isupper() else term) != value:
            return None
    return bound


def instances(clauses: Sequence[Clause], facts: Iterable[Atom] = ()) -> list[Clause]:
    """Every clause that fires when the theory is run forward from `facts`, without variables."""
    known: defaultdict[str, dict[Atom, None]] = defaultdict(dict)
    for fact in sorted(facts):
        known[split(fact)[0]][fact] = None
    fired: dict[Clause, None] = {}
    work, before = 0, -1
    while len(fired) > before:
        before = len(fired)
        for clause in clauses:
            bindings: list[Binding] = [{}]
            for premise in clause.body:
                alike = known[split(premise)[0]]
                if (work := work + 1 + len(bindings) * len(alike)) > MAX_MATCHES:
                    raise BadInput(f"The theory is too large to run, at `{clause}` Simplify it.")
                tried = (unify(premise, fact, each) for each in bindings for fact in alike)
                bindings = [each for each in tried if each is not None]
            for each in bindings:
                head = substitute(clause.head, each)
                fired[Clause(head, tuple(substitute(part, each) for part in clause.body))] = None
                known[split(head)[0]][head] = None
    return list(fired)


def elaborate(clauses: Sequence[Clause], facts: Iterable[Atom]) -> Facts:
    """`facts`, and all that follows from them by `clauses`."""
    given = frozenset(facts)
    return given | {clause.head for clause in instances(clauses, given)}


def parse(text: str, source: str = "the theory") -> tuple[Clause, ...]:
    """Read clauses written as in Prolog: `circular(X) :- cup(X).`, with `%` for comments.

    Raises `BadInput` for a mistake, and names `source` and the line.
    """
    return tuple(_Reader(text, source).clauses())


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self._text, self._source = text, source
        self._tokens = (found for found in _TOKEN.finditer(text) if found[0][0] != "%")
        self._next = next(self._tokens, None)
        self._read_to = 0

    def clauses(self) -> Iterator[Clause]:
        while self._next:
            head, body = self._atom(), list[Atom]()
            while self._take("," if body else ":-"):
                body.append(self._atom())
            self._need(r"\.", "a comma or a full stop" if body else "`:-` or a full stop")
            if len(body) > MAX_PREMISES:
                raise self._error(f"the clause has over {MAX_PREMISES} premises. Split it")
            if loose := variables(head).difference(*map(variables, body)):
                raise self._error(
                    f"{min(loose)} starts with a capital, so it is a variable, but no premise "
                    "mentions it. Add one that does, or write it in lower case"
                )
            yield Clause(head, tuple(body))

    def _atom(self) -> Atom:
        name, terms = self._need(r"[a-z][\w-]*", "a name in lower case"), list[str]()
        while self._take("," if terms else r"\("):
            terms.append(" ".join(self._need(_TERM, 'a name, a number or "text"').split()))
        if terms:
            self._need(r"\)", "a comma or a closing bracket")
        return atom(name, *terms)

    def _take(self, pattern: str) -> str | None:
        token = self._next
        if token is None or not re.fullmatch(pattern, token[0]):
            return None
        self._next, self._read_to = next(self._tokens, None), token.end()
        return token[0]

    def _need(self, pattern: str, wanted: str) -> str:
        if (token := self._take(pattern)) is None:
            found = repr(self._next[0][:40]) if self._next else "the end of the file"
            raise self._error(f"found {found}. Put {wanted} before it or in its place")
        return token

    def _error(self, problem: str) -> BadInput:
        line = self._text.count("\n", 0, self._next.start() if self._next else self._read_to) + 1
        return BadInput(f"{self._source}, at or just before line {line}: {problem}.")
