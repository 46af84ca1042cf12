"""The mutations that one function, or a file's top level, offers in its changed lines."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from autocode.analyzers.mutants import flow, rewrite
from autocode.analyzers.mutants.rewrite import Patch
from autocode.analyzers.python_source import Function, PythonModule, last_name, names_in, targets_of, within

_LOGGING = re.compile(r"(?i)(^|[._])log(ger|ging)?(\(.*\))?\.(debug|info|warn|warning|error|exception|critical|log)$")
_METADATA = re.compile(r"(?i)__\w+__|_*version(_info|_tuple|_string)?|_*log(ger)?")
_TYPING = frozenset({"TypeVar", "ParamSpec", "NewType", "TypeAlias", "Union", "Optional", "Callable", "Literal"})
_OPAQUE = flow.LOOKUPS | {"isinstance", "issubclass", "hasattr", "super", "cast", "len", "type"}
_SIMPLE = (ast.Return, ast.Raise, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Delete)


class Rank(IntEnum):
    """The likelier an honest test is to notice a mutation, the sooner it is tried."""

    RESULTS = auto()
    VALUE = auto()
    PATH = auto()
    FED = auto()
    SECOND = auto()
    PART = auto()


@dataclass(frozen=True)
class Site:
    rank: Rank
    description: str
    patches: tuple[Patch, ...]

    @property
    def line(self) -> int:
        return self.patches[0].node.lineno


class Scope:
    """A function's own statements; with no function, those at module and class level."""

    def __init__(self, source: PythonModule, function: Function | None) -> None:
        self.source = source
        self.function = function
        self.exits = flow.blank_exits(function)
        self.nodes = [node for node in _nodes(function or source.tree) if not self._is_inert(node)]
        self.statements = [node for node in self.nodes if isinstance(node, _SIMPLE)]

    def sites(self) -> list[Site]:
        changed = [each for each in self.statements if self.source.changed(each)]
        # When only an `if`, `with` or `except` line changed, the statements beneath it stand in for it.
        subjects = changed or [each for each in self.statements if self._is_governed(each)]
        found = [site for each in subjects for site in self._of_statement(each)]
        found += [*self._of_conditions(), *self._of_signature()]
        found += self._results([each for each in subjects if isinstance(each, ast.Return)], Rank.RESULTS)
        if self._feeds_result(changed):
            found += self.results()
        return sorted(found, key=lambda site: site.rank)

    def results(self) -> list[Site]:
        """Wrong values for all that the function gives back. Changed lines that only feed it are tested this way."""
        if self.function and flow.returns(self.function):
            return self._results(flow.returns(self.function), Rank.FED, whole=True)
        effects = [site for each in self.statements for site in self._of_statement(each) if site.rank == Rank.VALUE]
        return [Site(Rank.FED, site.description, site.patches) for site in effects]

    def _feeds_result(self, changed: Sequence[ast.stmt]) -> bool:
        if self.function is None:
            return False
        steers = any(self._header_changed(node) for node in [self.function, *self.nodes])
        binds = any(isinstance(target, ast.Name | ast.Tuple) for each in changed for target in targets_of(each))
        return binds or (steers and (bool(self.exits) or not changed))

    def _results(self, returns: list[ast.Return], rank: Rank, whole: bool = False) -> list[Site]:
        values = [each.value for each in returns if each.value]
        parts = values if whole else [part for value in values for part in self._changed_parts(value)]
        return [
            Site(each, "a wrong value is returned", tuple(rewrite.made_wrong(part, how) for part in parts))
            for each, how in ((rank, "content"), (Rank.SECOND, "size"))
            if parts
        ]

    def _of_statement(self, statement: ast.stmt) -> Iterator[Site]:
        match statement:
            case ast.Return(value=None) if self.function and flow.gives_result(self.function):
                yield Site(Rank.VALUE, "a value is returned in place of None", (rewrite.returning(statement, "1"),))
            case ast.Return(value=value):
                if value is None or (isinstance(value, ast.Constant) and value.value is None):
                    yield Site(Rank.SECOND, "the early return is dropped", (rewrite.dropped(statement),))
                else:
                    yield from self._of_value(value, "a wrong value is returned")
            case ast.Raise():
                yield from self._of_raise(statement)
            case ast.Expr(value=ast.Yield(value=ast.expr() as value) | ast.YieldFrom(value=value)):
                yield from self._of_value(value, "a wrong value is yielded")
            case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
                yield from self._of_call(statement, call)
            case ast.Delete():
                yield Site(Rank.VALUE, "the deletion is dropped", (rewrite.dropped(statement),))
            case ast.Assign(value=value) | ast.AugAssign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                target = targets_of(statement)[0]
                # A wrong local could steer the function to a blank exit; `results` covers it.
                if not (self.exits and isinstance(target, ast.Name | ast.Tuple)):
                    yield from self._of_value(value, f"`{_brief(target)}` gets a wrong value")

    def _of_value(self, value: ast.expr, description: str, rank: Rank = Rank.VALUE) -> Iterator[Site]:
        for part in self._changed_parts(value):
            yield Site(rank, description, (rewrite.made_wrong(part, "content"),))
            for how in ("low", "high") if _is_figure(part) else ("size",):
                yield Site(max(rank, Rank.SECOND), description, (rewrite.made_wrong(part, how),))
            for step, operand in _steps(part):
                yield Site(
                    Rank.PART, f"`{_brief(step)}` becomes `{_brief(operand)}`", (rewrite.bypassed(step, operand),)
                )
            if isinstance(part, ast.Call) and not self.exits and last_name(part) not in _OPAQUE:
                yield from self._of_arguments(part, Rank.PART)

    def _of_arguments(self, call: ast.Call, rank: Rank) -> Iterator[Site]:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        for argument in [each for each in arguments if self.source.changed(each)] or arguments:
            if not isinstance(argument, ast.Starred):
                yield from self._of_value(argument, f"`{_brief(call.func)}` gets a wrong argument", rank)

    def _of_call(self, statement: ast.stmt, call: ast.Call) -> Iterator[Site]:
        collects = last_name(call) in flow.COLLECTING
        if not collects:
            yield Site(Rank.VALUE, f"the call of `{_brief(call.func)}` is dropped", (rewrite.dropped(statement),))
        yield from self._of_arguments(call, Rank.VALUE if collects else Rank.SECOND)

    def _of_raise(self, statement: ast.Raise) -> Iterator[Site]:
        if self.function is None:
            return
        if not self._is_caught(statement):
            yield Site(Rank.VALUE, "it returns instead of raising", (rewrite.returning(statement, "None"),))
            yield Site(Rank.SECOND, "another exception is raised", (rewrite.raising_another(statement),))
        yield Site(Rank.SECOND, "the `raise` is dropped", (rewrite.dropped(statement),))
        if isinstance(statement.exc, ast.Call):
            yield from self._of_arguments(statement.exc, Rank.PATH)

    def _is_caught(self, statement: ast.Raise) -> bool:
        """Whether this file handles the exception itself, so that no test need expect it."""
        raised = last_name(statement.exc) if statement.exc else ""
        return any(
            isinstance(node, ast.ExceptHandler)
            and node.type
            and raised in names_in(node.type)
            and not isinstance(node.body[-1], ast.Raise)
            for node in self.source.parents
        )

    def _of_conditions(self) -> Iterator[Site]:
        for node in self.nodes:
            if isinstance(node, ast.If | ast.IfExp):
                tests = [(node.test, way) for way in flow.directions(node, self.exits)]
            elif isinstance(node, ast.comprehension):
                tests = [(test, True) for test in node.ifs]
            else:
                continue
            for test, way in tests:
                if self.source.changed(test):
                    yield Site(Rank.PATH, f"`{_brief(test)}` is always {way}", (rewrite.forced(test, way),))

    def _of_signature(self) -> Iterator[Site]:
        if self.function:
            for default in [*self.function.args.defaults, *self.function.args.kw_defaults]:
                if default and self.source.changed(default) and not flow.is_blank(default):
                    yield from self._of_value(default, f"the default `{_brief(default)}` is wrong", Rank.SECOND)

    def _changed_parts(self, value: ast.expr) -> list[ast.expr]:
        """The value; or, of a display that spans old and new lines, the new items."""
        match value:
            case ast.Lambda(body=body):
                return self._changed_parts(body)
            case ast.Dict(values=items) | ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                new = [item for item in items if self.source.changed(item) and not isinstance(item, ast.Starred)]
                if 0 < len(new) < len(items):
                    return [part for item in new for part in self._changed_parts(item)]
        return [value]

    def _header_changed(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Continue | ast.Break):
            return self.source.changed(node)
        if not isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case) or isinstance(node, _SIMPLE):
            return False
        if isinstance(node, Function):
            defaults = [each for each in (*node.args.defaults, *node.args.kw_defaults) if each]
            return node is self.function and any(map(self.source.changed, [*node.decorator_list, *defaults]))
        heads = (getattr(node, field, None) for field in ("test", "iter", "type", "subject", "pattern", "guard"))
        contexts = (item.context_expr for item in getattr(node, "items", ()))
        return any(head and self.source.changed(head) for head in (*heads, *contexts))

    def _is_governed(self, statement: ast.stmt) -> bool:
        parent = self.source.parents[statement]
        return parent is not self.function and self._header_changed(parent)

    def _is_inert(self, node: ast.AST) -> bool:
        """Whether the node is, or lies in, code whose value no test is expected to check."""
        if not isinstance(node, ast.stmt | ast.IfExp | ast.comprehension | ast.ExceptHandler | ast.match_case):
            return True
        return any(_is_inert(each, self.function is None) for each in (node, *self.source.ancestors(node)))


def _nodes(scope: ast.AST) -> Iterator[ast.AST]:
    for node in within(scope):
        yield node
        if isinstance(node, ast.ClassDef):
            yield from _nodes(node)


def _is_inert(node: ast.AST, top_level: bool) -> bool:
    match node:
        case ast.JoinedStr() | ast.Assert() | ast.Expr(value=ast.Constant()):
            return True
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            return True
        case ast.Expr(value=ast.Call(func=called)):
            return bool(_LOGGING.search(ast.unparse(called)))
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) if top_level:
            kinds = {last_name(getattr(node, "annotation", value)), last_name(getattr(value, "value", value))}
            return bool(kinds & _TYPING) or any(_METADATA.fullmatch(last_name(each)) for each in targets_of(node))
    return False


def _steps(value: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Calls that tidy or copy a value, each with that value. A test that compares two results notices only these."""
    match value:
        case ast.Call(func=ast.Attribute(value=operand), args=[]) | ast.Call(args=[operand, *_]) if _is_plain(operand):
            yield value, operand
        case ast.Subscript(value=operand, slice=ast.Slice()) if _is_plain(operand):
            yield value, operand
    if not isinstance(value, ast.JoinedStr):
        for child in ast.iter_child_nodes(value):
            yield from _steps(child)


def _is_plain(value: ast.expr) -> bool:
    """Whether evaluating it twice is harmless."""
    match value:
        case ast.Attribute(value=owner) | ast.Call(func=ast.Attribute(value=owner, attr="strip" | "lower"), args=[]):
            return _is_plain(owner)
    return isinstance(value, ast.Name) and value.id != "self"


def _is_figure(value: ast.expr) -> bool:
    """A number written out, such as a limit: a test may lie far to either side of it."""
    leaves = [node for node in ast.walk(value) if isinstance(node, ast.expr)]
    return all(
        isinstance(node, ast.BinOp | ast.UnaryOp)
        or (isinstance(node, ast.Constant) and type(node.value) in (int, float))
        for node in leaves
    )


def _brief(node: ast.AST) -> str:
    text = ast.unparse(node)
    return text if len(text) <= 60 else text[:57] + "..."
