"""Random expressions, in the three shapes that the vectoriser tells apart."""

from ..choices import Choices
from ..scalars import CHAR, FLOAT, INT, INTEGERS, SCALARS, SHORT, UCHAR, UINT, USHORT
from ..source import dialects
from .arithmetic import Value, binary, cast, choose, coerce, extreme, integral, literal, truth

COMPARISONS = ("<", "<", "<", "<=", ">", ">=", "==", "!=")
OPERATORS = ("+", "+", "-", "*", "/", "%", "&", "|", "^", "^", "<<", ">>")


class Expressions(Choices):
    def __init__(self, random, launch):
        super().__init__(random)
        self.launch = launch

    def number(self):
        if self.chance(0.85):
            return literal(self.pick(0, 1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 31, 64, 100, -1, -6))
        return literal(self.pick(250, 65530, 0x7FFFFFF8, 0x9E3779B9, 0xFFFFFFF3), UINT)

    def any(self, scope, depth=2):
        shape = self.weighted({self.uniform: 2, self.affine: 3, self.varying: 5})
        return shape(scope, depth)

    def uniform(self, scope, depth=1):
        """The same across the group. Some are so only by facts that a compiler doesn't have."""
        roll = self.random.random()
        if depth and roll < 0.25:
            a, b = self.uniform(scope, depth - 1), self.uniform(scope, 0)
            return binary(a, self.pick(*OPERATORS), b)
        shared = [array for array in scope.arrays + scope.tiles if array.shared]
        if depth and roll < 0.4 and shared:
            return self.load(scope, self.pick(*shared), self.uniform(scope, 0))
        if depth and roll < 0.48:
            item = self.pick(*scope.ids)
            zero = binary(item, "/", item.high + self.pick(1, 9))._replace(uniform=True)
            return binary(self.uniform(scope, 0), "+", zero)
        named = [value for value in scope.constants + scope.variables if value.uniform]
        return self.recent(named) if named and self.chance(0.7) else self.number()

    def affine(self, scope, depth=2):
        """A work-item id under the arithmetic that indices are made of, wrap-around included."""
        if depth <= 0:
            return self.recent(scope.ids)
        base = self.affine(scope, depth - self.pick(1, 1, 2))
        other = integral(self.uniform(scope, 0))
        match self.random.randrange(12):
            case 0 | 1 | 2:
                return binary(base, self.pick("+", "+", "-"), other)
            case 3:
                return binary(other, "-", base)
            case 4 | 5:
                return binary(base, "*", self.pick(2, 2, 3, 4, 5, -1, other))
            case 6:
                return binary(base, self.pick("+", "-"), self.pick(*scope.ids))
            case 7:
                return binary(base, self.pick("/", "%"), self.pick(2, 3, 4, 8, 16, 32, 64, other))
            case 8:
                return binary(base, self.pick("<<", ">>", "&", "|", "^"), self.pick(1, 2, 3, 7, 15))
            case 9:
                return cast(base, self.pick(*INTEGERS))
            case 10:  # crosses the end of its type in the middle of the range
                type = self.pick(CHAR, UCHAR, SHORT, USHORT, INT, UINT)
                start = literal(type.high - self.random.randrange(40), UINT)
                return cast(binary(base, "+", start), type)
        return base

    def varying(self, scope, depth=2):
        if depth <= 0:
            return self.recent(scope.constants + scope.ids + scope.variables)
        a, b = self.any(scope, depth - 1), self.any(scope, self.random.randrange(depth))
        pure = [helper for helper in self.affordable(scope) if helper.pure]
        match self.random.randrange(13):
            case 0 | 1 | 2 | 3:
                array = self.recent(scope.arrays + scope.tiles)
                return self.load(scope, array, self.subscript(scope))
            case 4:
                return choose(self.condition(scope, depth=0), a, b)
            case 5:
                return extreme(self.pick("min", "max"), a, b)
            case 6:
                return cast(a, self.pick(*SCALARS))
            case 7:
                return self.builtin(a, b)
            case 8 if pure:
                return self.call(scope, self.pick(*pure))
        return binary(a, self.pick(*OPERATORS), b)

    def recent(self, named):
        """Favour inner declarations, such as loop counters, which have had fewest chances."""
        return self.pick(*named[-3:]) if self.chance(0.4) else self.pick(*named)

    def builtin(self, a, b):
        uniform = a.uniform and b.uniform
        if self.chance(0.3):
            half = f"floor({cast(cast(a, SHORT), FLOAT).text} * 0.5f)"
            return Value(half, FLOAT, SHORT.low, SHORT.high, a.uniform)
        form = self.pick("rotate({}, {})", "mul_hi({}, {})", "popcount({} ^ {})", "(~{} + !{})")
        text = form.format(cast(a, UINT).text, cast(b, UINT).text)
        return Value(text, UINT, 0, UINT.high, uniform)

    def affordable(self, scope):
        return [helper for helper in scope.helpers if helper.cost * scope.repeats < 2000]

    def call(self, scope, helper, *leading):
        arguments = [coerce(self.any(scope, 1), type).text for type in helper.parameters]
        text = f"{helper.name}({', '.join([*leading, 'words', *arguments])})"
        return Value(text, helper.result, helper.result.low, helper.result.high, False)

    def condition(self, scope, uniform=False, depth=1):
        if depth and self.chance(0.2):
            a, b = (self.condition(scope, uniform, 0) for _ in range(2))
            return truth(a, self.pick("&&", "||"), b)
        if uniform or self.chance(0.15):
            value = self.uniform(scope)
        else:
            value = self.affine(scope, self.pick(0, 0, 1, 2)) if self.chance(0.55) else None
            value = value or self.varying(scope, 1)
        if value.high - value.low > 2000 and self.chance(0.7):
            return binary(value, self.pick("&", "%"), self.pick(2, 3, 5))
        if self.chance(0.4):
            return truth(value, self.pick(*COMPARISONS), self.uniform(scope, 0))
        middle = self.random.randint(value.low, value.high)
        return truth(value, self.pick(*COMPARISONS), literal(middle))

    def subscript(self, scope):
        shape = self.weighted({self.affine: 6, self.uniform: 2, self.varying: 2})
        return integral(shape(scope, self.pick(0, 1, 1, 2) if shape == self.affine else 0))

    def below(self, value, limit):
        """`value`, brought into the range from 0 to `limit - 1` if it may lie outside."""
        value = integral(value)
        if value.within(0, limit - 1):
            return value
        if value.low < 0 and value.high - value.low < limit:
            return binary(value, "+", -value.low) if value.low > INT.low else literal(0)
        match self.random.randrange(4):
            case 0:
                return binary(value, "&", (1 << limit.bit_length() - 1) - 1)
            case 1:
                text = f"clamp({cast(value, INT).text}, 0, {limit - 1})"
                return Value(text, INT, 0, limit - 1, value.uniform)
            case 2 if limit > UCHAR.high:
                return cast(value, UCHAR)
            case 2:
                return extreme("min", cast(value, UINT), literal(limit - 1))
        return binary(cast(value, UINT) if value.low < 0 else value, "%", limit)

    def guard(self, index, limit):
        inside = truth(index, "<", literal(limit))
        return truth(truth(index, ">=", literal(0)), "&&", inside) if index.low < 0 else inside

    def load(self, scope, array, index):
        index = integral(index)
        if not index.within(0, array.length - 1) and self.chance(0.3):
            return choose(self.guard(index, array.length), array.element(index), self.number())
        return array.element(self.below(index, array.length))

    def vector(self, scope, element, length, depth=2):
        """The text of a vector of unsigned elements."""
        type = f"{element.name}{length}"
        related = [vector for vector in scope.vectors if vector.element == element]
        roll = self.random.randrange(6)
        if depth and roll < 3:
            a, b = (self.vector(scope, element, length, depth - 1) for _ in range(2))
            if roll:
                return f"({a} {self.pick('+', '-', '*', '^', '&')} {b})"
            return f"{dialects(f'as_{type}', f'({type})')}({a} {self.pick(*COMPARISONS)} {b})"
        if related and roll < 5:
            source = self.pick(*related)
            lanes = [self.random.randrange(source.length) for _ in range(length)]
            parts = ", ".join(f"{source.name}[{lane}]" for lane in lanes)
            return dialects(f"{source.name}.s{''.join(map(str, lanes))}", f"({type}){{{parts}}}")
        if element == UINT and self.chance(0.5):
            words = scope.arrays[0]
            index = self.below(self.subscript(scope), words.length // length)
            return f"vload{length}({index.text}, words)"
        parts = ", ".join(cast(self.any(scope, 0), element).text for _ in range(length))
        return f"(({type}){dialects('(', '{')}{parts}{dialects(')', '}')})"
