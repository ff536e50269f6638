"""The .NET types that the scripts use. Like pythonnet, they reject unknown members and wrong types."""

import functools
import subprocess
import uuid

TEXT_TYPES = (str, type(b"".decode("ascii")))
NUMBER_TYPES = (float, int)


def check_type(value, expected_type):
    if not isinstance(value, expected_type) or (
        isinstance(value, bool) and expected_type not in (bool, object)
    ):
        raise TypeError("expected %r, got %r" % (expected_type, value))
    return value


def check_argument_types(*expected_types):
    def decorate(method):
        @functools.wraps(method)
        def wrapper(self, *arguments):
            if len(arguments) != len(expected_types):
                raise TypeError("%s takes %d arguments" % (method.__name__, len(expected_types)))
            for value, expected_type in zip(arguments, expected_types):
                check_type(value, expected_type)
            return method(self, *arguments)

        return wrapper

    return decorate


class StrictObject(object):
    """Only the properties in `settable` can be assigned, each with its type."""

    settable = {}

    def __setattr__(self, name, value):
        object.__setattr__(self, name, check_type(value, self.settable[name]))

    def _set_attributes(self, **values):
        self.__dict__.update(values)


class Enum(object):
    def __init__(self, name):
        self._name = name

    def __str__(self):
        return self._name


def create_enum(name, members):
    enum_class = type(name, (Enum,), {})
    for member in members.split():
        setattr(enum_class, member, enum_class(member))
    return enum_class


class Object(object):
    pass


class Collection(object):
    """A .NET list: it cannot be sliced, added or encoded."""

    def __init__(self, items):
        self._items = items

    def __iter__(self):
        return iter(self._items)

    def __getitem__(self, index):
        return self._items[check_type(index, int)]


class Interface(object):
    """pythonnet 3's wrapper for a member that is declared as an interface."""

    def __init__(self, implementation, members):
        self.__implementation__ = implementation
        self._members = members

    def __getattr__(self, name):
        if name not in self._members:
            raise AttributeError(name)
        return getattr(self.__implementation__, name)


class Guid(object):
    def __init__(self, text=None):
        self._text = str(text or uuid.uuid4())

    def __str__(self):
        return self._text

    def __eq__(self, other):
        return isinstance(other, Guid) and self._text == other._text

    def __ne__(self, other):
        return not self == other


Guid.Empty = Guid(uuid.UUID(int=0))


class Color(object):
    @classmethod
    @check_argument_types(int, int, int)
    def FromArgb(cls, *rgb):
        if not all(0 <= channel <= 255 for channel in rgb):
            raise ValueError(rgb)
        color = cls()
        color._rgb = list(rgb)
        return color


class NameValueCollection(StrictObject):
    def __init__(self, values):
        self._set_attributes(_values=dict(values), AllKeys=Collection(list(values)))

    @check_argument_types(TEXT_TYPES)
    def Get(self, key):
        return self._values.get(key)


class ProcessStartInfo(StrictObject):
    settable = {"UseShellExecute": bool, "CreateNoWindow": bool}

    @check_argument_types(TEXT_TYPES, TEXT_TYPES)
    def __init__(self, program, arguments):
        self._set_attributes(
            _command=[program] + arguments.split(), UseShellExecute=True, CreateNoWindow=False
        )


class Process(StrictObject):
    children = []

    @classmethod
    @check_argument_types(ProcessStartInfo)
    def Start(cls, options):
        assert options.CreateNoWindow and not options.UseShellExecute, "a terminal would open"
        process = cls()
        process._set_attributes(_child=subprocess.Popen(options._command, stdin=subprocess.PIPE, stdout=2))
        cls.children.append(process._child)
        return process

    @property
    def HasExited(self):
        return self._child.poll() is not None

    @property
    def ExitCode(self):
        assert self.HasExited
        return self._child.returncode
