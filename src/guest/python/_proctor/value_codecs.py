"""Codecs that split type hints, signatures and numpy, pandas and pytz values into parts for RPC.

`get_parts` returns only immutable values, because a decoded container is still empty when the
value that holds it is built. `get_items` and `fill_value` transfer the mutable contents.
The arguments of `build_value` and `fill_value` are untrusted, so raw bytes are never
reinterpreted as object pointers.
"""

import datetime
import functools
import operator
import sys
import types
import typing
from typing import Any

Parts = tuple[Any, ...]
NUMPY_WRAPPERS = ("PandasArray", "NumpyExtensionArray")


def import_library(name: str) -> Any:
    """Imports `name` on demand, because each library is slow to load and most runs need only one."""
    __import__(name)
    return sys.modules[name]


TYPING_FORM_CLASSES = (
    "_SpecialForm _LiteralSpecialForm _TypedCacheSpecialForm _SpecialGenericAlias _TupleType "
    "_CallableType"
).split()


def is_dotted_name(text: object) -> bool:
    return type(text) is str and all(map(str.isidentifier, text.split(".")))


def get_typing_form(name: str) -> Any:
    """Return the unsubscripted form `name` of the module typing, such as List or Optional."""
    form = vars(typing).get(name)
    return form if type(form).__name__ in TYPING_FORM_CLASSES else None


class TypeHint:
    """A hint that has no parts, such as a forward reference to an expression, is sent as a proxy."""

    @staticmethod
    def get_parts(hint: Any) -> Parts | None:
        class_name = type(hint).__name__
        if isinstance(hint, types.GenericAlias):
            return "builtin", hint.__origin__, hint.__args__
        if isinstance(hint, types.UnionType):
            return "union", None, hint.__args__
        if class_name == "ForwardRef":
            name = hint.__forward_arg__
            return ("reference", name, ()) if is_dotted_name(name) else None
        if class_name in TYPING_FORM_CLASSES:
            return ("form", hint._name, ()) if get_typing_form(hint._name) is hint else None
        if class_name == "_AnnotatedAlias":
            return "Annotated", None, (hint.__origin__, *hint.__metadata__)
        if class_name in ("_UnionGenericAlias", "_LiteralGenericAlias"):
            return class_name[1:].removesuffix("GenericAlias"), None, hint.__args__
        if class_name not in ("_GenericAlias", "_CallableGenericAlias"):
            return None
        if hasattr(get_typing_form(hint._name), "copy_with"):
            return "named", hint._name, hint.__args__
        return "generic", hint.__origin__, hint.__args__

    @staticmethod
    def build_value(parts: Parts) -> object:
        kind, origin, args = parts
        forms = vars(typing)
        if kind == "builtin":
            return types.GenericAlias(origin, args)
        if kind == "Literal":
            return forms[kind][args]
        # typing would turn a str into a forward reference to any expression.
        types_only = args[:1] if kind == "Annotated" else args
        if type(args) is not tuple or any(isinstance(arg, str) for arg in types_only):
            raise ValueError("malformed RPC message: an argument of a type hint is a str")
        if kind == "union" and sys.version_info < (3, 14):
            return functools.reduce(operator.or_, args)
        if kind in ("union", "Union", "Annotated"):
            return forms[kind.capitalize()][args]
        if kind == "reference" and is_dotted_name(origin):
            return typing.ForwardRef(origin)
        if kind == "generic":
            return forms["_GenericAlias"](origin, args)
        if kind not in ("form", "named") or get_typing_form(origin) is None:
            raise ValueError("malformed RPC message: unknown type hint")
        return forms[origin] if kind == "form" else forms[origin].copy_with(args)


def wrap_optional(value: object) -> Parts:
    """Return (value,), or () if `value` is the marker for no default or annotation."""
    return () if value is import_library("inspect").Parameter.empty else (value,)


def unwrap_optional(parts: Parts) -> object:
    return parts[0] if parts else import_library("inspect").Parameter.empty


class Parameter:
    @staticmethod
    def get_parts(parameter: Any) -> Parts:
        default, annotation = map(wrap_optional, (parameter.default, parameter.annotation))
        return parameter.name, int(parameter.kind), default, annotation

    @staticmethod
    def build_value(parts: Parts) -> object:
        default, annotation = map(unwrap_optional, parts[2:])
        return import_library("inspect").Parameter(
            parts[0], parts[1], default=default, annotation=annotation
        )


class Signature:
    @staticmethod
    def get_parts(signature: Any) -> Parts:
        parameters = map(Parameter.get_parts, signature.parameters.values())
        return tuple(parameters), wrap_optional(signature.return_annotation)

    @staticmethod
    def build_value(parts: Parts) -> object:
        return import_library("inspect").Signature(
            list(map(Parameter.build_value, parts[0])), return_annotation=unwrap_optional(parts[1])
        )


class Zone:
    @staticmethod
    def get_parts(zone: Any) -> Parts:
        if zone.zone is None:
            return (zone._minutes,)
        return (zone.zone, *zone.__reduce__()[1][1:])

    @staticmethod
    def build_value(parts: Parts) -> object:
        pytz = import_library("pytz")
        return pytz.FixedOffset(parts[0]) if type(parts[0]) is int else pytz._p(*parts)


def simplify_time_zone(zone: Any, timestamp: datetime.datetime | None = None) -> object:
    if zone is None or type(zone).__module__.partition(".")[0] in ("datetime", "zoneinfo", "pytz"):
        return zone
    return datetime.timezone(zone.utcoffset(timestamp) or datetime.timedelta())


class DataType:
    @staticmethod
    def get_parts(dtype: Any) -> Parts:
        if dtype.names is not None:
            return ("record", *((name, DataType.get_parts(dtype[name])) for name in dtype.names))
        if dtype.subdtype:
            return ("block", DataType.get_parts(dtype.subdtype[0]), dtype.subdtype[1])
        return ("plain", dtype.str if dtype.kind in "biufcmMOSUV" else "O")

    @staticmethod
    def build_value(parts: Parts) -> Any:
        kind, *fields = parts
        make_dtype = import_library("numpy").dtype
        if kind == "record":
            return make_dtype([(str(name), DataType.build_value(field)) for name, field in fields])
        return make_dtype(
            (DataType.build_value(fields[0]), fields[1]) if kind == "block" else str(fields[0])
        )


def encode_array_data(array: Any) -> bytes | Parts:
    ndarray = import_library("numpy").asarray(array)
    return tuple(ndarray.ravel().tolist()) if ndarray.dtype.hasobject else ndarray.tobytes()


def decode_array_data(dtype: Any, data: object) -> Any:
    numpy = import_library("numpy")
    if type(data) is tuple:
        array = numpy.empty(len(data), dtype)
        for index, item in enumerate(data):
            array[index] = item
        return array
    if dtype.hasobject or type(data) is not bytes:
        raise ValueError(
            "malformed RPC message: expected a tuple, or bytes for a dtype without objects"
        )
    return numpy.frombuffer(data, dtype).copy() if data else numpy.zeros(0, dtype)


class Scalar:
    @staticmethod
    def get_parts(scalar: Any) -> Parts:
        array = import_library("numpy").asarray(scalar)
        return DataType.get_parts(array.dtype), encode_array_data(array)

    @staticmethod
    def build_value(parts: Parts) -> object:
        return decode_array_data(DataType.build_value(parts[0]), parts[1])[0]


class Array:
    @staticmethod
    def get_parts(array: Any) -> Parts:
        return DataType.get_parts(array.dtype), array.shape

    @staticmethod
    def build_value(parts: Parts) -> object:
        return import_library("numpy").zeros(parts[1], DataType.build_value(parts[0]))

    @staticmethod
    def get_items(array: Any) -> Parts:
        return array.shape, encode_array_data(array)

    @staticmethod
    def fill_value(array: Any, items: Parts) -> None:
        values = decode_array_data(array.dtype, items[1]).reshape(items[0])
        if array.shape != values.shape:
            array.shape = values.shape
        if array.flags.writeable:
            array[...] = values


class ColumnType:
    @staticmethod
    def get_parts(dtype: Any) -> Parts:
        if dtype.name == "category":
            categories = dtype.categories
            return (
                None if categories is None else Index.get_parts(categories),
                bool(dtype.ordered),
            )
        return (str(dtype),)

    @staticmethod
    def build_value(parts: Parts) -> object:
        pandas = import_library("pandas")
        if len(parts) == 1:
            return pandas.api.types.pandas_dtype(str(parts[0]))
        return pandas.CategoricalDtype(parts[0] and Index.build_value(parts[0]), parts[1])


class Column:
    """Encodes the values of a Series, an Index or a pandas extension array."""

    @staticmethod
    def get_parts(values: Any) -> Parts:
        numpy, dtype = import_library("numpy"), values.dtype
        if isinstance(dtype, numpy.dtype) or type(values).__name__ in NUMPY_WRAPPERS:
            ndarray = numpy.asarray(values)
            return "plain", DataType.get_parts(ndarray.dtype), encode_array_data(ndarray)
        array = getattr(values, "array", values)
        if dtype.name == "category":
            return "category", Column.get_parts(array.codes), ColumnType.get_parts(dtype)
        if getattr(dtype, "tz", None):
            return "zoned", Column.get_parts(array.tz_convert(None)), simplify_time_zone(dtype.tz)
        return "other", ColumnType.get_parts(dtype), tuple(array.astype(object))

    @staticmethod
    def build_value(parts: Parts) -> Any:
        kind, first, second = parts
        if kind == "plain":
            return decode_array_data(DataType.build_value(first), second)
        pandas = import_library("pandas")
        if kind == "category":
            return pandas.Categorical.from_codes(
                Column.build_value(first), dtype=ColumnType.build_value(second)
            )
        if kind == "zoned":
            return pandas.array(Column.build_value(first)).tz_localize("UTC").tz_convert(second)
        return pandas.array(list(second), dtype=ColumnType.build_value(first))


def get_frequency_parts(offset: Any) -> Parts:
    """Return the class name, the multiple, the normalize flag and the keywords of `offset`."""
    keywords = {name: value for name, value in offset.kwds.items() if name != "calendar"}
    if "weekday" in keywords and hasattr(keywords["weekday"], "n"):
        keywords["weekday"] = (keywords["weekday"].weekday, keywords["weekday"].n)
    items = (
        (name, tuple(value) if type(value) is list else value) for name, value in keywords.items()
    )
    return type(offset).__name__, offset.n, offset.normalize, tuple(items)


def build_frequency(parts: Parts) -> object:
    """Return the offset for `parts`, or None if pandas has no such class."""
    offsets = import_library("pandas").offsets
    class_name, multiple, normalize, items = parts
    offset_class = vars(offsets).get(class_name)
    if not isinstance(offset_class, type) or offsets.BaseOffset not in offset_class.__mro__:
        return None
    keywords = dict(items)
    if type(keywords.get("weekday")) is tuple:
        keywords["weekday"] = import_library("dateutil.relativedelta").weekday(*keywords["weekday"])
    return offset_class(multiple, normalize, **keywords)


class Index:
    @staticmethod
    def get_parts(index: Any) -> Parts:
        pandas = import_library("pandas")
        if isinstance(index, pandas.RangeIndex):
            return "range", index.name, index.start, index.stop, index.step
        if isinstance(index, pandas.MultiIndex):
            levels, codes = map(Index.get_parts, index.levels), map(Column.get_parts, index.codes)
            return "levels", tuple(index.names), tuple(levels), tuple(codes)
        offset = getattr(index, "freq", None) if index.dtype.kind in "mM" else None
        frequency = None if offset is None else get_frequency_parts(offset)
        return "labels", index.name, Column.get_parts(index), frequency

    @staticmethod
    def build_value(parts: Parts) -> Any:
        pandas = import_library("pandas")
        kind, name, *fields = parts
        if kind == "range":
            return pandas.RangeIndex(*fields, name=name)
        if kind == "levels":
            levels, codes = map(Index.build_value, fields[0]), map(Column.build_value, fields[1])
            return pandas.MultiIndex(list(levels), list(codes), names=name)
        values = Column.build_value(fields[0])
        index = pandas.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
        if fields[1] and index.dtype.kind in "mM":
            # The public setter rejects an index that pandas itself derived, such as a reversed one.
            index._data._freq = build_frequency(fields[1])
        return index


def build_series(parts: Parts, index: object = None) -> Any:
    values = Column.build_value(parts)
    return import_library("pandas").Series(values, index=index, dtype=values.dtype)


class Series:
    @staticmethod
    def get_parts(series: object) -> Parts:
        return ()

    @staticmethod
    def build_value(parts: Parts) -> object:
        return import_library("pandas").Series(dtype=object)

    @staticmethod
    def get_items(series: Any) -> Parts:
        return series.name, Index.get_parts(series.index), Column.get_parts(series)

    @staticmethod
    def fill_value(series: Any, items: Parts) -> None:
        series._update_inplace(build_series(items[2], Index.build_value(items[1])))
        series.name = items[0]


class Frame(Series):
    @staticmethod
    def build_value(parts: Parts) -> object:
        return import_library("pandas").DataFrame()

    @staticmethod
    def get_items(frame: Any) -> Parts:
        columns = (Column.get_parts(frame._ixs(index, axis=1)) for index in range(frame.shape[1]))
        return Index.get_parts(frame.index), Index.get_parts(frame.columns), *columns

    @staticmethod
    def fill_value(frame: Any, items: Parts) -> None:
        index = Index.build_value(items[0])
        columns = dict(enumerate(map(build_series, items[2:])))
        decoded_frame = import_library("pandas").DataFrame(columns, index=range(len(index)))
        decoded_frame.index, decoded_frame.columns = index, Index.build_value(items[1])
        frame._update_inplace(decoded_frame)


class Timestamp:
    @staticmethod
    def get_parts(timestamp: Any) -> Parts:
        return (
            *Scalar.get_parts(timestamp.to_datetime64()),
            simplify_time_zone(timestamp.tz, timestamp),
        )

    @staticmethod
    def build_value(parts: Parts) -> object:
        timestamp = import_library("pandas").Timestamp(Scalar.build_value(parts))
        return timestamp if parts[2] is None else timestamp.tz_localize("UTC").tz_convert(parts[2])


class Timedelta:
    @staticmethod
    def get_parts(duration: Any) -> Parts:
        return Scalar.get_parts(duration.to_timedelta64())

    @staticmethod
    def build_value(parts: Parts) -> object:
        return import_library("pandas").Timedelta(Scalar.build_value(parts))


class Period:
    @staticmethod
    def get_parts(period: Any) -> Parts:
        return period.ordinal, period.freqstr

    @staticmethod
    def build_value(parts: Parts) -> object:
        return import_library("pandas").Period(ordinal=int(parts[0]), freq=str(parts[1]))


class NotATime(Series):
    @staticmethod
    def build_value(parts: Parts) -> object:
        return import_library("pandas").NaT


def to_comparable_lists(table: Any) -> list[object]:
    """Returns the labels and values of the DataFrame or Series `table`, with None for missing ones."""

    def list_values(values: Any) -> list[object]:
        is_missing = import_library("pandas").isna
        return [None if is_missing(value) is True else value for value in values.tolist()]

    if table.ndim == 1:
        return [list_values(table.index), list_values(table)]
    return [
        list_values(table.index),
        list_values(table.columns),
        [list_values(column) for _, column in table.items()],
    ]
