"""The syntax tree, through libclang's C interface.

Its Python binding has no operators, constants or nullability, and checks each call's result at a
cost that would double the time to read a file.
"""

import ctypes
import os
from ctypes import c_char_p, c_double, c_int, c_longlong, c_uint, c_void_p
from enum import IntEnum
from functools import cached_property
from typing import Any

from clang import cindex


class Kind(IntEnum):
    ENUM_CONSTANT = 7
    FUNCTION = 8
    VARIABLE = 9
    PARAMETER = 10
    MEMBER_NAME = 47
    IMPLICIT = 100
    """A conversion, or one of the expressions that libclang has no name for."""
    NAME = 101
    MEMBER = 102
    CALL = 103
    INTEGER = 106
    FLOAT = 107
    STRING = 109
    CHARACTER = 110
    PARENTHESES = 111
    UNARY = 112
    SUBSCRIPT = 113
    BINARY = 114
    COMPOUND_ASSIGNMENT = 115
    CONDITIONAL = 116
    CAST = 117
    COMPOUND_LITERAL = 118
    INITIALIZER_LIST = 119
    LABEL_ADDRESS = 120
    STATEMENT_EXPRESSION = 121
    GENERIC = 122
    NULLPTR = 131
    SIZEOF = 136
    LABEL = 201
    COMPOUND = 202
    CASE = 203
    DEFAULT = 204
    IF = 205
    SWITCH = 206
    WHILE = 207
    DO = 208
    FOR = 209
    GOTO = 210
    COMPUTED_GOTO = 211
    CONTINUE = 212
    BREAK = 213
    RETURN = 214
    ASSEMBLY = 215
    DECLARATIONS = 231


class Unsupported(Exception):
    """A function holds something that cannot be translated."""


class _Cursor(ctypes.Structure):
    _fields_ = (
        *(("kind", c_int), ("extra", c_int)),
        *(("declaration", c_void_p), ("statement", c_void_p), ("unit", c_void_p)),
    )


class Type(ctypes.Structure):
    _fields_ = (("kind", c_int), ("identity", c_void_p), ("unit", c_void_p))


class _String(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class _Location(ctypes.Structure):
    _fields_ = (("first", c_void_p), ("second", c_void_p), ("data", c_uint))


class _Range(ctypes.Structure):
    _fields_ = (("first", c_void_p), ("second", c_void_p), ("start", c_uint), ("end", c_uint))


_Visitor = ctypes.CFUNCTYPE(c_int, _Cursor, _Cursor, ctypes.py_object)
_FieldVisitor = ctypes.CFUNCTYPE(c_int, _Cursor, ctypes.py_object)
_FileVisitor = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint, ctypes.py_object)
_library = ctypes.PyDLL(cindex.conf.get_filename())


def _bind(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_library, f"clang_{name}")
    function.restype, function.argtypes = result, arguments
    return function


_visit = _bind("visitChildren", c_uint, _Cursor, _Visitor, ctypes.py_object)
_visit_fields = _bind("Type_visitFields", c_uint, Type, _FieldVisitor, ctypes.py_object)
_characters = _bind("getCString", c_char_p, _String)
_dispose_string = _bind("disposeString", None, _String)
_spelling = _bind("getCursorSpelling", _String, _Cursor)
_type = _bind("getCursorType", Type, _Cursor)
_referenced = _bind("getCursorReferenced", _Cursor, _Cursor)
_binary = _bind("getCursorBinaryOperatorKind", c_int, _Cursor)
_unary = _bind("getCursorUnaryOperatorKind", c_int, _Cursor)
_evaluate = _bind("Cursor_Evaluate", c_void_p, _Cursor)
_result_kind = _bind("EvalResult_getKind", c_int, c_void_p)
_as_integer = _bind("EvalResult_getAsLongLong", c_longlong, c_void_p)
_as_float = _bind("EvalResult_getAsDouble", c_double, c_void_p)
_dispose_result = _bind("EvalResult_dispose", None, c_void_p)
_location = _bind("getCursorLocation", _Location, _Cursor)
_extent = _bind("getCursorExtent", _Range, _Cursor)
_range_start = _bind("getRangeStart", _Location, _Range)
_range_end = _bind("getRangeEnd", _Location, _Range)
_file_location = _bind("getFileLocation", None, _Location, *[c_void_p] * 4)
_file_name = _bind("getFileName", _String, c_void_p)
_in_system_header = _bind("Location_isInSystemHeader", c_int, _Location)
_in_main_file = _bind("Location_isFromMainFile", c_int, _Location)
_inclusions = _bind("getInclusions", None, c_void_p, _FileVisitor, ctypes.py_object)
_is_definition = _bind("isCursorDefinition", c_uint, _Cursor)
_linkage = _bind("getCursorLinkage", c_int, _Cursor)
_has_global_storage = _bind("Cursor_hasVarDeclGlobalStorage", c_int, _Cursor)
_has_external_storage = _bind("Cursor_hasVarDeclExternalStorage", c_int, _Cursor)
_has_attributes = _bind("Cursor_hasAttrs", c_uint, _Cursor)
_initializer = _bind("Cursor_getVarDeclInitializer", _Cursor, _Cursor)
_field_offset = _bind("Cursor_getOffsetOfField", c_longlong, _Cursor)
_field_width = _bind("getFieldDeclBitWidth", c_int, _Cursor)
_enum_value = _bind("getEnumConstantDeclValue", c_longlong, _Cursor)
_enum_type = _bind("getEnumDeclIntegerType", Type, _Cursor)
_result_type = _bind("getCursorResultType", Type, _Cursor)
_policy = _bind("getCursorPrintingPolicy", c_void_p, _Cursor)
_set_policy = _bind("PrintingPolicy_setProperty", None, c_void_p, c_int, c_uint)
_dispose_policy = _bind("PrintingPolicy_dispose", None, c_void_p)
_printed = _bind("getCursorPrettyPrinted", _String, _Cursor, c_void_p)
_diagnostic_text = _bind("getDiagnosticSpelling", _String, c_void_p)
_diagnostic_location = _bind("getDiagnosticLocation", _Location, c_void_p)
_type_declaration = _bind("getTypeDeclaration", _Cursor, Type)
_type_spelling = _bind("getTypeSpelling", _String, Type)
_nullability = _bind("Type_getNullability", c_int, Type)
canonical = _bind("getCanonicalType", Type, Type)
pointee = _bind("getPointeeType", Type, Type)
element = _bind("getArrayElementType", Type, Type)
atomic_value = _bind("Type_getValueType", Type, Type)
array_size = _bind("getArraySize", c_longlong, Type)
size_of = _bind("Type_getSizeOf", c_longlong, Type)
is_const = _bind("isConstQualifiedType", c_uint, Type)
is_volatile = _bind("isVolatileQualifiedType", c_uint, Type)

_BINARY = "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = * / % + - << >> & ^ | ,"
_UNARY = "? x++ x-- ++ -- & * + - ~ ! __real __imag __extension__"
_OPERATORS = _BINARY.split(), _UNARY.split()
_CONTINUE, _INTERNAL_LINKAGE, _TERSE_OUTPUT, _UNION = 1, 2, 17, 3
_INTEGER_RESULT, _FLOAT_RESULT, _POINTER = 1, 2, 101


def _on_child(cursor: _Cursor, parent: _Cursor, found: list["Node"]) -> int:
    found.append(Node(cursor))
    return _CONTINUE


def _on_field(cursor: _Cursor, found: list["Node"]) -> int:
    found.append(Node(cursor))
    return _CONTINUE


def _on_file(file: int, stack: int, depth: int, found: list[str]) -> None:
    found.append(_text(_file_name(file)))


_collect = _Visitor(_on_child)
_collect_field = _FieldVisitor(_on_field)
_collect_file = _FileVisitor(_on_file)


def _text(string: _String) -> str:
    text = os.fsdecode(_characters(string) or b"")
    _dispose_string(string)
    return text


def _position(location: _Location) -> tuple[str, int, int, int]:
    file, numbers = c_void_p(), (c_uint * 3)()
    first = ctypes.addressof(numbers)
    _file_location(location, ctypes.byref(file), first, first + 4, first + 8)
    return _text(_file_name(file)), numbers[0], numbers[1], numbers[2]


class Node:
    """A declaration, statement or expression. It is valid while its translation unit lives."""

    def __init__(self, cursor: _Cursor) -> None:
        self._cursor = cursor
        self.kind: int = cursor.kind
        self._children: list[Node] | None = None

    @classmethod
    def root(cls, unit: cindex.TranslationUnit) -> "Node":
        return cls(_Cursor.from_buffer_copy(unit.cursor))

    @property
    def children(self) -> list["Node"]:
        if self._children is None:
            self._children = []
            _visit(self._cursor, _collect, self._children)
        return self._children

    @property
    def is_expression(self) -> bool:
        return 100 <= self.kind < 200

    @property
    def operands(self) -> list["Node"]:
        return [child for child in self.children if 100 <= child.kind < 200]

    @property
    def name(self) -> str:
        return _text(_spelling(self._cursor))

    @property
    def identity(self) -> int:
        """Of a declaration."""
        return int(self._cursor.declaration)

    @property
    def type(self) -> Type:
        found: Type = _type(self._cursor)
        return found

    @property
    def is_pointer(self) -> bool:
        return bool(canonical(self.type).kind == _POINTER)

    @property
    def result_type(self) -> Type:
        found: Type = _result_type(self._cursor)
        return found

    @property
    def referenced(self) -> "Node":
        return Node(_referenced(self._cursor))

    @cached_property
    def operator(self) -> str:
        """Without its `=`, for a compound assignment."""
        is_unary = self.kind == Kind.UNARY
        return _OPERATORS[is_unary][int((_unary if is_unary else _binary)(self._cursor))]

    def constant(self) -> int | float | None:
        if not (result := _evaluate(self._cursor)):
            return None
        read = {_INTEGER_RESULT: _as_integer, _FLOAT_RESULT: _as_float}.get(_result_kind(result))
        value: int | float | None = read(result) if read else None
        _dispose_result(result)
        return value

    def position(self) -> tuple[str, int, int, int]:
        """The file, line, column and offset. Code from a macro is where the macro is used."""
        return _position(_location(self._cursor))

    def span(self) -> tuple[str, int, int]:
        extent = _extent(self._cursor)
        file, _, _, start = _position(_range_start(extent))
        return file, start, _position(_range_end(extent))[3]

    @property
    def in_system_header(self) -> bool:
        return bool(_in_system_header(_location(self._cursor)))

    @property
    def in_main_file(self) -> bool:
        return bool(_in_main_file(_location(self._cursor)))

    def included_files(self) -> list[str]:
        """Of the root."""
        found: list[str] = []
        _inclusions(self._cursor.unit, _collect_file, found)
        return found

    @property
    def is_definition(self) -> bool:
        return bool(_is_definition(self._cursor))

    @property
    def is_static(self) -> bool:
        return bool(_linkage(self._cursor) == _INTERNAL_LINKAGE)

    @property
    def has_global_storage(self) -> bool:
        return bool(_has_global_storage(self._cursor) == 1)

    @property
    def is_extern(self) -> bool:
        return bool(_has_external_storage(self._cursor) == 1)

    @property
    def is_noreturn(self) -> bool:
        """gcc's attribute is part of a function's type."""
        return _text(_type_spelling(canonical(self.type))).endswith("__attribute__((noreturn))")

    @property
    def has_attributes(self) -> bool:
        return bool(_has_attributes(self._cursor))

    @property
    def initializer(self) -> "Node | None":
        found = Node(_initializer(self._cursor))
        return found if found.is_expression else None

    @property
    def enum_value(self) -> int:
        return int(_enum_value(self._cursor))

    @property
    def field_layout(self) -> tuple[int, int]:
        """Its offset in bits, and its width if it is a bit field, or else -1."""
        return _field_offset(self._cursor), _field_width(self._cursor)

    def declaration_text(self) -> str:
        """With macros expanded, which is the only way to see an attribute's arguments."""
        policy = _policy(self._cursor)
        _set_policy(policy, _TERSE_OUTPUT, 1)
        text = _text(_printed(self._cursor, policy))
        _dispose_policy(policy)
        return text

    def for_parts(self) -> list["Node | None"]:
        """The start, condition, step and body of a `for`.

        libclang lists only those that are present, and in a macro no token tells which they are.
        So this reads the five slots of clang's `ForStmt`, and checks them against the children.
        """
        start, _, condition, step, body = (c_void_p * 5).from_address(self._cursor.statement + 8)
        children = {child._cursor.statement: child for child in self.children}
        slots = start, condition, step, body
        if set(filter(None, slots)) != set(children):
            raise Unsupported("this libclang lays out `for` in an unknown way")
        return [children.get(slot) for slot in slots]


def describe(diagnostic: cindex.Diagnostic) -> tuple[str, int, str]:
    """Its file, line and text, which need not be UTF-8."""
    file, line, _, _ = _position(_diagnostic_location(diagnostic.ptr))
    return file, line, _text(_diagnostic_text(diagnostic.ptr))


def type_name(of: Type) -> str:
    return _text(_type_spelling(_type(_type_declaration(of))))


def fields(of: Type) -> list[Node]:
    found: list[Node] = []
    _visit_fields(of, _collect_field, found)
    return found


def is_union(of: Type) -> bool:
    return bool(_type_declaration(of).kind == _UNION)


def enum_integer(of: Type) -> Type:
    found: Type = _enum_type(_type_declaration(of))
    return found


def nullability(of: Type) -> str:
    return {0: "_Nonnull", 1: "_Nullable"}.get(_nullability(of), "")
