"""Loads users' code, knows what it was made of, and points at its line when it fails."""

import contextlib
import functools
import importlib
import importlib.metadata
import importlib.util
import inspect
import os
import pathlib
import re
import sys
import traceback
import types
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from normpot.core import sources
from normpot.core.definitions import MAIN as MAIN
from normpot.core.definitions import Definition
from normpot.core.errors import InputError, PluginError

ENTRY_POINTS = "normpot.plugins"
ADVICE = "one of your own needs --plugin"
_LUA_ERROR = re.compile(r"(\S+\.lua):(\d+): (.*)")


class Plugin(NamedTuple):
    """A module or package that has registered something, or one part from a script or notebook."""

    name: str  # Of the top-level module or package; for a part, as in "__main__:metric:mine".
    modules: tuple[str, ...]  # Importing these registers its parts.
    root: pathlib.Path | None  # Its file or folder. A part from a script has none.
    lua_folders: tuple[pathlib.Path, ...]
    digest: str  # Of its source when it registered, or of the part's `Definition`.
    # For a part from a script, as in its `Definition`.
    functions: frozenset[tuple[str, str]] = frozenset()
    own_modules: frozenset[str] = frozenset()
    is_a_copy: bool = False  # Another process has sent it, and has worked out its digest.

    def files(self) -> dict[str, bytes]:
        """Returns its source as it is now."""
        assert self.root
        return sources.contents(self.root.parent, sources.files_of(self.root, self.lua_folders))


LOADED: dict[str, Plugin] = {}
_before_use: dict[str, str] = {}  # The digest that a part had before it changed its own values.


def is_in_script(name: str) -> bool:
    """Returns whether a plug-in's name is that of a part from the main script or a notebook."""
    return name.partition(":")[0] == MAIN


def described(name: str) -> str:
    """Returns what messages call a plug-in."""
    if not is_in_script(name):
        return f"the plug-in {name}"
    return f"the {' '.join(name.split(':')[1:]) or 'code'} from a script or notebook"


def how_to_load(name: str) -> str:
    """Returns the advice for a plug-in that is needed and not loaded."""
    return "define it in Python, and go on there" if is_in_script(name) else "load it with --plugin"


def note_registration(
    caller: types.FrameType, kind: str, part: str, lua_folder: pathlib.Path | None = None
) -> str | None:
    """Returns the plug-in to which the `caller`'s code belongs, or None for normpot's own.

    A part from a script is a plug-in by itself. It has no digest until `note_definition`.
    """
    module = str(caller.f_globals.get("__name__", MAIN))
    name = module.partition(".")[0]
    if name == "normpot":
        return None
    folders = (lua_folder,) if lua_folder else ()
    if name == MAIN or not (root := sources.root_of(module)):
        name = f"{MAIN}:{kind}:{part}"
        LOADED[name] = Plugin(name, (module,), None, folders, "")
        return name
    before = LOADED.get(name, Plugin(name, (), root, (), ""))
    plugin = before._replace(
        modules=tuple(dict.fromkeys((*before.modules, module))),
        root=root,
        lua_folders=tuple(dict.fromkeys((*before.lua_folders, *folders))),
    )
    LOADED[name] = plugin._replace(digest=sources.digest(plugin.files()))
    return name


def definition_of(part: object) -> Definition:
    """Returns what a part from a script is made of now."""
    roots = [plugin.root for plugin in LOADED.values() if plugin.root]
    return Definition(part, lambda filename: any(_is_under(root, filename) for root in roots))


def note_definition(name: str, part: object, was_used: bool = False) -> bool:
    """Works out the digest of a part from a script, from the values that it would use now.

    Args:
      name: its plug-in's.
      part: its record.
      was_used: nothing but the part itself has run since the last call, so a change is no edit.

    Returns:
      Whether that use has changed it, as by filling a cache or drawing from a generator.
    """
    plugin, found = LOADED[name], definition_of(part)
    lua = {
        f"{place}/{file}": content
        for place, folder in enumerate(plugin.lua_folders)
        for file, content in sources.contents(folder, sources.code_in([folder])).items()
    }
    digest = sources.digest(lua | {"": found.digest.encode()})
    if has_changed := was_used and _before_use.get(digest, digest) != plugin.digest:
        _before_use[digest] = plugin.digest
    LOADED[name] = plugin._replace(
        digest=_before_use.get(digest, digest),
        functions=frozenset(found.functions),
        own_modules=frozenset(found.modules),
    )
    return has_changed


def _is_under(root: pathlib.Path, filename: str) -> bool:
    path = pathlib.Path(filename).resolve()
    return path.is_relative_to(root) or (root.is_file() and path in sources.files_of(root))


def holds_code(plugin: Plugin, filename: str, function: str | None = None) -> bool:
    """Says whether a file's or a cell's code, or that of one function there, is the plug-in's."""
    if plugin.root:
        return _is_under(plugin.root, filename)
    return any(file == filename and function in (None, name) for file, name in plugin.functions)


def _is_plugin_code(filename: str, also: Iterable[pathlib.Path]) -> bool:
    in_plugin = any(holds_code(plugin, filename) for plugin in LOADED.values())
    return in_plugin or any(_is_under(root, filename) for root in also)


def _shown(filename: str) -> str:
    path, here = pathlib.Path(filename), pathlib.Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def blamed(error: BaseException, also: Iterable[pathlib.Path] = ()) -> PluginError | None:
    """Returns the error at the last line of a plug-in that it passed through, if it passed one."""
    if isinstance(error, PluginError):
        return error
    places = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
    message = str(error).strip().partition("\n")[0]
    if isinstance(error, SyntaxError) and error.filename:
        places, message = [*places, (error.filename, error.lineno)], error.msg
    if not isinstance(error, InputError):
        message = f"{type(error).__name__}: {message}"
    for name, line, complaint in _LUA_ERROR.findall(str(error)):
        folders = (folder for plugin in LOADED.values() for folder in plugin.lua_folders)
        for path in (path for folder in folders for path in folder.rglob("*.lua")):
            if str(path).endswith(name.lstrip("@.")):  # Lua cuts the front off a long path.
                return PluginError(f"{_shown(str(path))}:{line}: {complaint}")
    for filename, line in reversed(places):
        if _is_plugin_code(filename, also):
            return PluginError(f"{_shown(filename)}:{line}: {message}")
    return None


def files_of(kind: type) -> list[pathlib.Path]:
    """Returns the file of a user's class, which need not have been registered."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    is_ours = kind.__module__.partition(".")[0] == "normpot"
    return [pathlib.Path(file).resolve()] if file and not is_ours else []


@contextlib.contextmanager
def blaming(*also: pathlib.Path) -> Iterator[None]:
    """Turns an error in a plug-in's code, or in the files `also`, into a `PluginError`."""
    try:
        yield
    except PluginError:
        raise
    except Exception as error:
        if found := blamed(error, also):
            raise found from error
        raise


def fault(code: object, message: str) -> PluginError:
    """Returns the error for a function or class that gave a wrong result, at its first line."""
    function = getattr(code, "__func__", code)
    try:
        function = inspect.unwrap(function)  # type: ignore[arg-type]
        if isinstance(function, types.FunctionType):
            filename, line = function.__code__.co_filename, function.__code__.co_firstlineno
        else:
            filename, line = inspect.getfile(function), inspect.getsourcelines(function)[1]
    except (OSError, TypeError):
        return PluginError(message)
    return PluginError(f"{_shown(filename)}:{line}: {message}")


def will_register(plugin: str | None, name: str) -> bool:
    """Says whether a plug-in's source registers that name, if only further down."""
    if not plugin:
        return False
    root = LOADED[plugin].root or sources.root_of(MAIN)
    call = re.compile(rf"""register\(\s*["']{re.escape(name)}["']""".encode())
    return bool(root and any(call.search(path.read_bytes()) for path in sources.files_of(root)))


def _load_file(path: pathlib.Path) -> None:
    name, existing = path.stem, sys.modules.get(path.stem)
    if existing and pathlib.Path(getattr(existing, "__file__", None) or "").resolve() == path:
        return
    if str(path.parent) not in sys.path:  # For its neighbours, and for other processes.
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    spec = None if "." in name or existing else importlib.util.find_spec(name)
    if not (spec and spec.origin and pathlib.Path(spec.origin).resolve() == path):
        raise InputError(f"{path.name} has a dot in its name, or that of another module; rename it")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not from cached bytecode, which misses an edit made within the same second.
        with blaming(path):
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise


def _load_module(name: str, called: str) -> None:
    try:
        spec = importlib.util.find_spec(name.partition(".")[0])
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        raise InputError(f"there is no {called}; give a .py file, or an installed module's name")
    roots = spec.submodule_search_locations or [spec.origin or ""]
    try:
        with blaming(*(pathlib.Path(root).resolve() for root in roots)):
            importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"cannot load {called}: {error}") from None


def load(plugin: str | os.PathLike[str]) -> None:
    """Runs a .py file, a package's folder or a module, which then registers its parts.

    Args:
      plugin: the path or the module's name, as `--plugin` takes it.
    """
    path = pathlib.Path(plugin).expanduser().resolve()
    if path.is_file() and path.suffix == ".py":
        _load_file(path)
    elif (path / "__init__.py").is_file():
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        _load_module(path.name, f"plug-in {plugin}")
    elif str(plugin).endswith(".py"):
        raise InputError(f"there is no plug-in {plugin}; check its path")
    else:
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        _load_module(str(plugin), f"plug-in {plugin}")


@functools.cache
def load_installed() -> None:
    """Imports the modules that installed packages name under the entry-point group."""
    for entry in importlib.metadata.entry_points(group=ENTRY_POINTS):
        _load_module(entry.module, f"module {entry.module} for the installed plug-in {entry.name}")


def load_again(plugin: Plugin) -> None:
    """Loads into this process a file or a package that another has loaded."""
    assert plugin.root
    if plugin.root.is_file() and plugin.modules == (plugin.name,):
        _load_file(plugin.root)
        return
    if plugin.root.exists() and str(plugin.root.parent) not in sys.path:
        sys.path.append(str(plugin.root.parent))
    for module in plugin.modules:
        _load_module(module, f"plug-in {plugin.name}")


def check_unchanged(digests: Iterable[tuple[str, str]]) -> None:
    """Refuses to go on if a plug-in, as loaded or on disk, no longer has the digest given."""
    for name, digest in digests:
        plugin = LOADED[name]
        on_disk = sources.digest(plugin.files()) if plugin.root else digest
        if {plugin.digest, on_disk} != {digest}:
            raise InputError(
                f"the plug-in {name} was edited after it was loaded; start again, in a new folder "
                "if the edit is to stay"
            )


def is_importing(frame: types.FrameType) -> bool:
    """Says whether it belongs to the import system, which runs the code of a module."""
    return frame.f_code.co_filename == "<frozen importlib._bootstrap>"


def summary(code: object, otherwise: str = "") -> str:
    """Returns the first line of its docstring."""
    return inspect.cleandoc(getattr(code, "__doc__", None) or otherwise).partition("\n")[0]
