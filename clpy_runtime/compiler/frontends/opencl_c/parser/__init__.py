"""The parser: pycparser's C grammar, taught OpenCL's additions.

Every override of its private methods is in this package. They make it read our tokens, understand
GNU attributes and vector literals, say where and why it failed, and carry on after an error. In its
tree, each node's `coord` is one of our tokens. We inherit only the rules that every supported
version of pycparser has in the same form.
"""

from collections.abc import Iterator

from clpy_runtime.compiler.frontends.opencl_c.parser.declarations import DeclarationRules
from clpy_runtime.compiler.frontends.opencl_c.parser.expressions import ExpressionRules
from clpy_runtime.compiler.frontends.opencl_c.parser.specifiers import SpecifierRules
from clpy_runtime.compiler.frontends.opencl_c.parser.statements import StatementRules
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Node


class Parser(DeclarationRules, SpecifierRules, StatementRules, ExpressionRules):
    def declarations(self) -> Iterator[Node]:
        while self._peek_type() != "EOF":
            yield from self._recovering(self._parse_external_declaration, inside_braces=False)
