"""The small faults that can be planted in a module, each named by what it changes."""

import ast
import copy
import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

_PAIRS = [
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Eq, ast.NotEq),
    (ast.In, ast.NotIn),
    (ast.Is, ast.IsNot),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    (ast.BitAnd, ast.BitOr),
    (ast.And, ast.Or),
    (ast.Break, ast.Continue),
    ("min", "max"),
    ("minimum", "maximum"),
    ("argmin", "argmax"),
    ("any", "all"),
]
SWAPS = {
    **dict(_PAIRS),
    **{second: first for first, second in _PAIRS},
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
}
# These describe the code and do not steer it.
_INERT_FIELDS = {"annotation", "returns", "decorator_list", "bases"}


@dataclass(frozen=True, eq=False)
class Mutant:
    id: str
    module: str
    path: Path
    line: int
    statement: range | None  # None where it runs on import
    before: str
    after: str
    address: tuple
    node: ast.AST

    def __str__(self):
        return f"{self.id}\t{self.module}:{self.line}\t{self.before}\t{self.after}"

    def compile(self):
        parent = tree = ast.parse(self.path.read_text("utf-8"))
        *way, last = self.address
        for step in way:
            parent = parent[step] if isinstance(step, int) else getattr(parent, step)
        if isinstance(last, int):
            parent[last] = self.node
        else:
            setattr(parent, last, self.node)
        return compile(ast.fix_missing_locations(tree), str(self.path), "exec")


def mutants_of(path, root):
    """Yield every mutant of a file. An id outlives edits that leave its own expression alone."""
    module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    seen = Counter()
    for node, address, scope, statement in _walk(ast.parse(path.read_text("utf-8"))):
        for changed in _changes(node, is_condition=address[-1:] == ("test",)):
            before, after = ast.unparse(node), ast.unparse(changed)
            key = (module, scope, before, after)
            seen[key] += 1
            name = hashlib.sha256(repr((*key, seen[key])).encode()).hexdigest()[:8]
            changed = ast.copy_location(changed, node)
            yield Mutant(
                name, module, path, node.lineno, statement, before, after, address, changed
            )


def _walk(node, address=(), scope="", statement=None, in_function=False):
    if isinstance(node, ast.stmt) and in_function:
        end = node.body[0].lineno if hasattr(node, "body") else node.end_lineno + 1
        statement = range(node.lineno, max(end, node.lineno + 1))
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        scope = f"{scope}.{node.name}".lstrip(".")
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    yield node, address, scope, statement
    for field, value in ast.iter_fields(node):
        if field in _INERT_FIELDS:
            continue
        inside = in_function or (isinstance(node, ast.FunctionDef) and field == "body")
        if isinstance(value, ast.AST):
            yield from _walk(value, (*address, field), scope, statement, inside)
        elif isinstance(value, list):
            for position, child in enumerate(value):
                if isinstance(child, ast.AST):
                    yield from _walk(child, (*address, field, position), scope, statement, inside)


def _changes(node, *, is_condition):
    if is_condition:
        yield ast.UnaryOp(ast.Not(), node)
    match node:
        case ast.Compare(ops=operators):
            for position, old in enumerate(operators):
                new = SWAPS[type(old)]()
                yield _with(node, ops=[*operators[:position], new, *operators[position + 1 :]])
        case ast.BinOp(op=old) | ast.BoolOp(op=old) | ast.AugAssign(op=old) if type(old) in SWAPS:
            yield _with(node, op=SWAPS[type(old)]())
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Name(id=name, ctx=ast.Load()) if name in SWAPS:
            yield _with(node, id=SWAPS[name])
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in SWAPS:
            yield _with(node, attr=SWAPS[name])
        case ast.Call(keywords=keywords):
            for dropped in keywords:
                yield _with(node, keywords=[each for each in keywords if each is not dropped])
        case ast.Break() | ast.Continue():
            yield SWAPS[type(node)]()
        case ast.Expr(value=ast.Call()) | ast.Raise() | ast.Assign(targets=[ast.Subscript()]):
            yield ast.Pass()
        case ast.Return(value=value) if value is not None and ast.unparse(value) != "None":
            yield ast.Return()


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
