"""Translate native Python (see `language`) to LLVM IR, starting from the exported functions.

Each local variable gets a stack slot, and LLVM moves it to a register. Types serve only to find
fields, so there is no checking here: mypy does that.
"""

import ast
import functools
import inspect
import itertools
import string
import typing
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from clpy_runtime._toolchain.native import language
from clpy_runtime._toolchain.native.language import WORD, Struct, Symbol, Table, i32

_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "sdiv",
    ast.Mod: "srem",
    ast.LShift: "shl",
    ast.RShift: "ashr",
    ast.BitAnd: "and",
    ast.BitOr: "or",
}
_COMPARISONS = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "slt",
    ast.LtE: "sle",
    ast.Gt: "sgt",
    ast.GtE: "sge",
}
_NOT_STATIC = object()


class Target(NamedTuple):
    architecture: str
    function_attributes: str = ""
    imported_data: str = ""  # How LLVM must be told of a variable in another library.


class _Value(NamedTuple):
    operand: str
    type: Any = int


class _Place(NamedTuple):
    pointer: str
    type: Any
    is_shared: bool = True

    @property
    def bits(self) -> int:
        return 32 if self.is_shared and self.type == i32 else 64


def translate(exports: Mapping[str, Callable[..., Any]], target: Target) -> str:
    """A module that has `exports` under the given names, and all that they use."""
    module = _Module(target)
    for name, function in exports.items():
        module.lines.append(f"@{name} = alias i8, ptr {module.symbol(function)}")
    while module.untranslated:
        module.lines += _Function(module, module.untranslated.pop()).translate()
    return "\n".join(module.lines)


@functools.cache
def _definitions(path: str) -> dict[int, ast.FunctionDef]:
    with open(path, "rb") as file:
        nodes = ast.walk(ast.parse(file.read()))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    # A code object's first line is that of its first decorator.
    return {min([f.lineno, *(d.lineno for d in f.decorator_list)]): f for f in functions}


@functools.cache
def _annotations(function: Any) -> dict[str, Any]:
    return typing.get_type_hints(function, include_extras=True)


def _signature(function: Any) -> str:
    """The parameter list. Every C integer and pointer travels in a word's register or slot."""
    words = ["i64"] * getattr(function, "arity", function.__code__.co_argcount)
    is_variadic = not hasattr(function, "arity") and inspect.getfullargspec(function).varargs
    return f"({', '.join([*words, '...'] if is_variadic else words)})"


class _Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.lines: list[str] = []
        self.untranslated: list[Any] = []
        self.symbols: dict[object, str] = {}

    def constant(self, value: Any) -> _Value:
        if isinstance(value, language.PerArchitecture):
            value = value.choices[self.target.architecture]
        if value is None or type(value) in (int, bool):
            return _Value(str(int(value or 0)))
        kind = language.Array[int] if isinstance(value, Table) else type(value)
        return _Value(f"ptrtoint (ptr {self.symbol(value)} to i64)", kind)

    def symbol(self, value: Any) -> str:
        """The name of a function or of static storage, which is defined on first use."""
        key = value if isinstance(value, bytes) else id(value)
        if key not in self.symbols:
            if isinstance(value, Symbol):
                name = f"@{value.name}"
            elif hasattr(value, "is_extern"):
                name = f"@{value.__name__}"
            else:
                name = f"@{getattr(value, '__name__', 'static')}.{len(self.symbols)}"
            self.symbols[key] = name
            self.define(name, value)
        return self.symbols[key]

    def define(self, name: str, value: Any) -> None:
        match value:
            case FunctionType() if hasattr(value, "llvm_definition"):
                text, functions = value.llvm_definition
                names = {key: self.symbol(function) for key, function in functions.items()}
                line = f"define internal {string.Template(text).substitute(names, self=name)}"
            case FunctionType() if not hasattr(value, "is_extern"):
                self.untranslated.append(value)
                return
            case FunctionType():
                attributes = getattr(value, "llvm_attributes", "")
                line = f"declare i64 {name}{_signature(value)} nobuiltin {attributes}"
            case Symbol():
                line = f"{name} = external {self.target.imported_data} global i8"
            case bytes():
                escaped = "".join(f"\\{byte:02x}" for byte in value)
                line = f'{name} = private constant [{len(value) + 1} x i8] c"{escaped}\\00"'
            case Table():
                words = ", ".join(f"i64 {self.constant(item).operand}" for item in value.items)
                line = f"{name} = internal global [{len(value.items)} x i64] [{words}]"
            case Struct():
                size = language.sizeof(type(value))
                line = f"{name} = internal global [{size} x i8] zeroinitializer, align 64"
            case _:
                raise TypeError(f"{value!r} has no native form")
        self.lines.append(line)


class _Function:
    def __init__(self, module: _Module, function: Any) -> None:
        self.module = module
        self.function = function
        code = function.__code__
        self.tree = _definitions(code.co_filename)[code.co_firstlineno]
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        self.scope = function.__globals__ | dict(zip(code.co_freevars, cells, strict=True))
        self.variables: dict[str, _Place] = {}
        self.slots: list[str] = []
        self.body: list[str] = []
        self.loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self.numbers = itertools.count()

    def translate(self) -> list[str]:
        parameters = self.receive_arguments()
        self.block(self.tree.body)
        name = self.module.symbol(self.function)
        attributes = getattr(self.function, "llvm_attributes", "")
        common = f'nounwind "frame-pointer"="all" {self.module.target.function_attributes}'
        head = f"define internal i64 {name}({parameters}) {common} {attributes} {{"
        return [head, *self.slots, *self.body, "ret i64 0", "}"]

    def receive_arguments(self) -> str:
        named = [parameter.arg for parameter in self.tree.args.args]
        count = getattr(self.function, "arity", len(named))
        for index, name in enumerate(named):
            self.assign(name, self.widen(f"%a{index}", _annotations(self.function)[name]))
        if self.tree.args.vararg:
            array = self.stack_memory(count * WORD)
            for index in range(count):
                self.store(self.place_at(array, str(index * WORD), int), f"%a{index}")
            self.assign(self.tree.args.vararg.arg, _Value(array, language.Array[int]))
        return ", ".join(f"i64 %a{index}" for index in range(count))

    def unsupported(self, node: ast.stmt | ast.expr) -> SyntaxError:
        where = f"{self.function.__code__.co_filename}:{node.lineno}"
        return SyntaxError(f"{where}: not native Python: {ast.unparse(node)}")

    # Instructions

    def emit(self, instruction: str) -> str:
        name = f"%v{next(self.numbers)}"
        self.body.append(f"{name} = {instruction}")
        return name

    def labels(self, count: int) -> list[str]:
        return [f"b{next(self.numbers)}" for _ in range(count)]

    def jump(self, target: str, then: str) -> None:
        self.body += [f"br label %{target}", f"{then}:"]

    def branch(self, condition: str, if_true: str, if_false: str) -> None:
        """Carries on in `if_true`."""
        flag = self.emit(f"icmp ne i64 {condition}, 0")
        self.body += [f"br i1 {flag}, label %{if_true}, label %{if_false}", f"{if_true}:"]

    def slot(self, layout: str = "i64") -> str:
        name = f"%v{next(self.numbers)}"
        self.slots.append(f"{name} = alloca {layout}, align 16")
        return name

    def stack_memory(self, size: int) -> str:
        slot = self.slot(f"[{size} x i8]")
        self.body.append(f"store [{size // WORD} x i64] zeroinitializer, ptr {slot}")
        return self.emit(f"ptrtoint ptr {slot} to i64")

    def pointer(self, address: str) -> str:
        return self.emit(f"inttoptr i64 {address} to ptr")

    def place_at(self, base: str, offset: str, kind: Any) -> _Place:
        return _Place(self.pointer(self.emit(f"add i64 {base}, {offset}")), kind)

    def load(self, place: _Place) -> _Value:
        if not place.is_shared:
            return _Value(self.emit(f"load i64, ptr {place.pointer}"), place.type)
        bits = place.bits
        value = self.emit(f"load atomic i{bits}, ptr {place.pointer} acquire, align {bits // 8}")
        return _Value(self.emit(f"sext i32 {value} to i64") if bits == 32 else value, place.type)

    def store(self, place: _Place, value: str) -> None:
        if not place.is_shared:
            self.body.append(f"store i64 {value}, ptr {place.pointer}")
            return
        bits = place.bits
        value = self.emit(f"trunc i64 {value} to i32") if bits == 32 else value
        self.body.append(
            f"store atomic i{bits} {value}, ptr {place.pointer} release, align {bits // 8}"
        )

    def widen(self, value: str, kind: Any) -> _Value:
        """C leaves the upper half of an `int`'s register undefined."""
        if kind == i32:
            value = self.emit(f"sext i32 {self.emit(f'trunc i64 {value} to i32')} to i64")
        return _Value(value, kind)

    def compare(self, predicate: str, left: str, right: str) -> _Value:
        flag = self.emit(f"icmp {predicate} i64 {left}, {right}")
        return _Value(self.emit(f"zext i1 {flag} to i64"))

    def assign(self, name: str, value: _Value) -> _Value:
        if name not in self.variables:
            self.variables[name] = _Place(self.slot(), value.type, is_shared=False)
        self.store(self.variables[name], value.operand)
        return value

    # Statements

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Expr(expression):
                self.value(expression)
            case ast.Assign(targets, expression):
                value = self.value(expression)
                for target in targets:
                    if isinstance(target, ast.Name):
                        self.assign(target.id, value)
                    else:
                        self.store(self.place(target), value.operand)
            case ast.AugAssign(target, operator, expression):
                place = self.place(target)
                old, change = self.load(place).operand, self.operand(expression)
                self.store(place, self.emit(f"{_ARITHMETIC[type(operator)]} i64 {old}, {change}"))
            case ast.If(test, body, otherwise):
                if_true, if_false, done = self.labels(3)
                self.branch(self.operand(test), if_true, if_false)
                self.block(body)
                self.jump(done, then=if_false)
                self.block(otherwise)
                self.jump(done, then=done)
            case ast.While(test, body, []):
                self.loop(lambda: self.operand(test), body)
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [end]), body, []):
                limit = self.operand(end)
                self.assign(name, _Value("-1"))

                def advance() -> str:
                    index = self.emit(f"add i64 {self.load(self.variables[name]).operand}, 1")
                    return self.compare("slt", self.assign(name, _Value(index))[0], limit).operand

                self.loop(advance, body)
            case ast.Continue() | ast.Break():
                self.jump(self.loops[-1][isinstance(node, ast.Break)], *self.labels(1))
            case ast.Return(result):
                returned = self.operand(result) if result else "0"
                self.body += [f"ret i64 {returned}", f"{self.labels(1)[0]}:"]
            case _:
                raise self.unsupported(node)

    def loop(self, test: Callable[[], str], body: list[ast.stmt]) -> None:
        top, inside, done = self.labels(3)
        self.jump(top, then=top)
        self.branch(test(), inside, done)
        self.loops.append((top, done))
        self.block(body)
        self.loops.pop()
        self.jump(top, then=done)

    # Expressions

    def static(self, node: ast.expr) -> Any:
        """The Python object that a global name stands for."""
        match node:
            case ast.Name(name) if name not in self.function.__code__.co_varnames:
                return eval(name, self.scope)
            case ast.Attribute(base, name) if isinstance(owner := self.static(base), ModuleType):
                return getattr(owner, name)
            case ast.Subscript(base, item) if self.static(base) is language.Array:
                return language.Array[self.static(item)]  # type: ignore[misc]
        return _NOT_STATIC

    def place(self, node: ast.expr) -> _Place:
        match node:
            case ast.Name(name):
                return self.variables[name]
            case ast.Attribute(base, name):
                record = self.value(base)
                field = language.fields(record.type)[name]
                return self.place_at(record.operand, str(field.offset), field)._replace(
                    type=field if field.is_inline else field.type
                )
            case ast.Subscript(base, index):
                array = self.value(base)
                offset = self.emit(f"mul i64 {self.operand(index)}, {WORD}")
                return self.place_at(array.operand, offset, *typing.get_args(array.type))
        raise self.unsupported(node)

    def operand(self, node: ast.expr) -> str:
        return self.value(node).operand

    def value(self, node: ast.expr) -> _Value:
        if (constant := self.static(node)) is not _NOT_STATIC:
            return self.module.constant(constant)
        match node:
            case ast.Constant(constant):
                return self.module.constant(constant)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                place = self.place(node)
                if isinstance(place.type, language.Field):  # held inline: its value is its address
                    address = self.emit(f"ptrtoint ptr {place.pointer} to i64")
                    return _Value(address, place.type.type)
                return self.load(place)
            case ast.NamedExpr(ast.Name(name), expression):
                return self.assign(name, self.value(expression))
            case ast.BinOp(left, operator, right):
                operands = f"{self.operand(left)}, {self.operand(right)}"
                return _Value(self.emit(f"{_ARITHMETIC[type(operator)]} i64 {operands}"))
            case ast.UnaryOp(ast.Not(), expression):
                return self.compare("eq", self.operand(expression), "0")
            case ast.UnaryOp(ast.USub(), expression):
                return _Value(self.emit(f"sub i64 0, {self.operand(expression)}"))
            case ast.Compare(left, [comparison], [right]):
                predicate = _COMPARISONS[type(comparison)]
                return self.compare(predicate, self.operand(left), self.operand(right))
            case ast.IfExp(test, chosen, other):
                return self.choose(self.operand(test), chosen, other)
            case ast.BoolOp(operator, [left, *others]):
                first = self.value(left)
                rest = others[0] if len(others) == 1 else ast.BoolOp(operator, others)
                if isinstance(operator, ast.And):
                    return self.choose(first.operand, rest, first)
                return self.choose(first.operand, first, rest)
            case ast.Call(callee, arguments, []):
                return self.call(self.static(callee), arguments)
        raise self.unsupported(node)

    def choose(self, condition: str, *choices: ast.expr | _Value) -> _Value:
        """Evaluate only the first choice if the condition holds, and otherwise only the second."""
        if_true, if_false, done = self.labels(3)
        result = _Place(self.slot(), int, is_shared=False)
        self.branch(condition, if_true, if_false)
        for choice, following in zip(choices, (if_false, done), strict=True):
            value = choice if isinstance(choice, _Value) else self.value(choice)
            self.store(result, value.operand)
            self.jump(done, then=following)
            if result.type is int:
                result = result._replace(type=value.type)
        return self.load(result)

    def call(self, callee: Any, arguments: list[ast.expr]) -> _Value:
        if callee is language.sizeof:
            return _Value(str(language.sizeof(self.static(arguments[0]))))
        if callee is language.address_of:
            return _Value(self.emit(f"ptrtoint ptr {self.place(arguments[0]).pointer} to i64"))
        if callee is language.compare_and_swap:
            pointer = self.place(arguments[0]).pointer
            expected, new = map(self.operand, arguments[1:])
            pair = self.emit(f"cmpxchg ptr {pointer}, i64 {expected}, i64 {new} acq_rel acquire")
            swapped = self.emit(f"extractvalue {{i64, i1}} {pair}, 1")
            return _Value(self.emit(f"zext i1 {swapped} to i64"))
        return self.call_with_words(callee, [self.operand(argument) for argument in arguments])

    def call_with_words(self, callee: Any, words: list[str]) -> _Value:
        def invoke(function: str, arguments: list[str]) -> str:
            return self.emit(f"call i64 {function}({', '.join(f'i64 {a}' for a in arguments)})")

        match callee:
            case language.word:
                return _Value(words[0])
            case language.as_i32:
                return self.widen(words[0], i32)
            case language.call:
                # As if it were variadic: that suits a function of either kind.
                return _Value(invoke(f"(...) {self.pointer(words[0])}", words[1:]))
            case language.call_returning_struct:
                result = f"ptr sret([4 x i64]) {self.pointer(words[1])}"
                arguments = ", ".join([result, *(f"i64 {word}" for word in words[2:])])
                self.body.append(f"call void {self.pointer(words[0])}({arguments})")
                return _Value("0")
            case language.return_address:
                pointer = self.emit("call ptr @llvm.returnaddress(i32 0)")
                return _Value(self.emit(f"ptrtoint ptr {pointer} to i64"))
            case language.call_on_stack:
                saved = self.emit("call ptr @llvm.stacksave.p0()")
                self.body.append(f"call void @llvm.stackrestore.p0(ptr {self.pointer(words[0])})")
                result = invoke(self.pointer(words[1]), words[2:])
                self.body.append(f"call void @llvm.stackrestore.p0(ptr {saved})")
                return _Value(result)
            case FunctionType():
                result = invoke(f"{_signature(callee)} {self.module.symbol(callee)}", words)
                return self.widen(result, _annotations(callee)["return"])
        if callee in (min, max):
            return _Value(invoke(f"@llvm.s{callee.__name__}.i64", words))
        return _Value(words[0] if words else self.stack_memory(language.sizeof(callee)), callee)
