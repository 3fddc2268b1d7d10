"""A user's code: the named file or package, and what it imports from its own folder.

It is imported from the very bytes that were read when it was named. If another folder already has
one of its modules' names, it is imported inside a package of its own, so that the two stay apart.
"""

import ast
import builtins
import hashlib
import importlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

from radarjam_envs.core.settings import InputError

OUR_PACKAGES = "radarjam_envs", "radarjam_agents", "radarjam_bench"

_IMPORTED: list["UserCode"] = []
"""The code that this process has imported under its own names."""
_ADDED_TO_PATH: set[str] = set()
"""The folders that are on the import path only because a `UserCode` put them there."""


def short_digest(data: str | bytes) -> str:
    """Sixteen hexadecimal digits that stand for `data`."""
    encoded = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(encoded).hexdigest()[:16]


@cache
def holds_libraries(folder: Path) -> bool:
    """Whether an installer has put packages in a folder, which are then not each other's code."""
    return any(folder.glob("*.dist-info"))


def import_folder(name: str) -> Path | None:
    """The folder from which a loaded module was imported, if it is a file in the usual place."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if not isinstance(file, str) or not file.endswith(".py"):
        return None
    path = Path(file).absolute()
    parts = tuple(name.split("."))
    path = path.parent if path.name == "__init__.py" else path.with_suffix("")
    return path.parents[len(parts) - 1] if path.parts[-len(parts) :] == parts else None


def _files_of(folder: Path, module: str) -> list[Path]:
    """The files under `folder` that importing `module` runs."""
    parts = module.split(".")
    stems = [folder.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    files = [file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py")]
    return [file for file in files if file.is_file()]


def _imports(file: Path) -> Iterator[tuple[int, str]]:
    """The leading dots and the name of each import in a file, wherever in it they stand."""
    try:
        tree = ast.parse(file.read_bytes(), file)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file}: {error}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level = getattr(node, "level", 0)
            module = getattr(node, "module", None)
            for alias in node.names:
                yield level, f"{module}.{alias.name}" if module else alias.name


def _root_of(file: Path) -> Path:
    """A file's own folder, or that of the package which its imports show it to be a part of."""
    tops: list[Path] = []
    for level, name in _imports(file):
        if level:
            tops += file.parents[level - 1 : level]
        elif not _files_of(file.parent, name):
            named = [each for each in file.parents if each.name == name.partition(".")[0]]
            tops += [each for each in named if _files_of(each.parent, name)][:1]
    if not tops:
        return file.parent
    root = min(tops).parent
    while (root / "__init__.py").is_file():
        root = root.parent
    return root


def _module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace(".", "_").replace("/", ".")


def _top_package(module: str) -> str:
    return module.partition(".")[0]


class UserCode(NamedTuple):
    """Source files as they were when they were named. They can be sent to another machine."""

    folder: Path
    module: str
    sources: dict[str, bytes]
    """Each file's bytes, by its path within `folder`. The named file comes first."""
    from_elsewhere: frozenset[str]
    """The top-level names that they import and that `folder` does not have."""

    @classmethod
    def of_file(cls, file: Path, folder: Path | None = None) -> Self:
        """Read a file and all that it imports from `folder`."""
        folder = folder or _root_of(file)
        module = _module_name(file.relative_to(folder).as_posix())
        waiting = [file, *_files_of(folder, module)]
        sources: dict[str, bytes] = {}
        from_elsewhere: set[str] = set()
        for each in waiting:
            # Our packages' `__init__` files list every agent, and are no part of any one.
            ours = (
                _top_package(module) in OUR_PACKAGES and each.name == "__init__.py" and each != file
            )
            if ours or not each.is_relative_to(folder):
                continue
            if (path := each.relative_to(folder).as_posix()) in sources:
                continue
            sources[path] = each.read_bytes()
            for level, name in _imports(each):
                library = holds_libraries(folder) or _top_package(name) in OUR_PACKAGES
                if level or _top_package(name) == _top_package(module) or not library:
                    found = _files_of(each.parents[level - 1] if level else folder, name)
                    waiting += found
                    from_elsewhere |= set() if found or level else {_top_package(name)}
        return cls(folder, module, sources, frozenset(from_elsewhere))

    @classmethod
    def of_module(cls, module: str) -> Self:
        """Read a module from the working folder, or from where Python finds it."""
        top = _top_package(module)
        path = [each for each in sys.path if each not in _ADDED_TO_PATH]
        spec = top.isidentifier() and (
            PathFinder.find_spec(top, [str(Path.cwd()), *path]) or find_spec(top)
        )
        for folder in _folders_of(spec or None):
            stem = folder.joinpath(*module.split("."))
            for file in (stem / "__init__.py", stem.with_suffix(".py")):
                if file.is_file():
                    return cls.of_file(file, folder)
        raise InputError(f"there is no module {module!r}")

    def digests(self) -> dict[str, str]:
        """A digest of each source file, by its path within `folder`."""
        return {path: short_digest(source) for path, source in self.sources.items()}

    def load(self, as_script: bool = False) -> ModuleType:
        """Import the named module. `as_script` puts its folder first on the import path."""
        for path, source in self.sources.items():
            if (file := self.folder / path).is_file() and file.read_bytes() != source:
                raise InputError(f"{file} has changed since the command began")
        if self in _IMPORTED:
            return importlib.import_module(self.module)
        if holds_libraries(self.folder) or _top_package(self.module) in OUR_PACKAGES:
            return self._load_installed()
        self._refuse_others_modules()
        if taken := [name for name in sorted(self._names()) if self._is_taken(name, as_script)]:
            return self._load_apart(taken[0])
        if (folder := str(self.folder)) not in sys.path:
            _ADDED_TO_PATH.add(folder)
        if as_script or folder not in sys.path:
            sys.path.insert(0 if as_script else len(sys.path), folder)
        sys.meta_path.insert(0, _Importer(self))
        _IMPORTED.append(self)
        return importlib.import_module(self.module)

    def _load_installed(self) -> ModuleType:
        module = importlib.import_module(self.module)
        if Path(str(module.__file__)).read_bytes() != next(iter(self.sources.values())):
            raise InputError(
                f"Python imports {self.module} from {module.__file__}, and not from {self.folder}: "
                "copy your file out of that package"
            )
        return module

    def _imports_by_computed_name(self) -> bool:
        return any(b"import_module" in source for source in self.sources.values())

    def _names(self) -> set[str]:
        """The top-level modules that it may import from its folder."""
        paths = list(self.sources)
        if self._imports_by_computed_name():
            files = *self.folder.glob("*.py"), *self.folder.glob("*/__init__.py")
            paths += [file.relative_to(self.folder).as_posix() for file in files]
        return {_top_package(_module_name(path)) for path in paths} - {"__main__", *OUR_PACKAGES}

    def _refuse_others_modules(self) -> None:
        for other in _IMPORTED:
            if other.folder != self.folder and str(other.folder) in _ADDED_TO_PATH:
                for name in self.from_elsewhere & other._names():
                    raise InputError(
                        f"{self.module} in {self.folder} imports {name!r}, and would get another "
                        f"agent's, from {other.folder}: rename one of the two modules"
                    )

    def _is_taken(self, name: str, as_script: bool) -> bool:
        """Whether importing `name` would give another folder's module, or an earlier edit's."""
        for other in _IMPORTED:
            shared = self.sources.keys() & other.sources.keys()
            edited = any(self.sources[path] != other.sources[path] for path in shared)
            if name in other._names() and (edited or other.folder != self.folder):
                return True
            if name in other.from_elsewhere and other.folder != self.folder:
                return True
        if name in sys.modules:
            return self.folder not in _folders_of(getattr(sys.modules[name], "__spec__", None))
        spec = None if as_script else find_spec(name)
        return spec is not None and self.folder not in _folders_of(spec)

    def _load_apart(self, taken: str) -> ModuleType:
        if self._imports_by_computed_name():
            raise InputError(
                f"there are two modules called {taken!r}, and those in {self.folder} cannot be "
                "kept apart because they use import_module: rename one of the two"
            )
        package = f"agent_{short_digest(repr((self.folder, self.digests())))}"
        if package not in sys.modules:
            sys.meta_path.insert(0, _Importer(self, f"{package}."))
        return importlib.import_module(f"{package}.{self.module}")


def _folders_of(spec: ModuleSpec | None) -> list[Path]:
    """The folders from which a top-level module is imported."""
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place).absolute().parent for place in places]


class _Importer:
    """Finds and runs one `UserCode`'s modules, with `prefix` before their names."""

    def __init__(self, code: UserCode, prefix: str = "") -> None:
        self._code = code
        self._prefix = prefix
        self._paths = {prefix + _module_name(path): path for path in code.sources}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if file := self._paths.get(name):
            spec = spec_from_file_location(name, self._code.folder / file, loader=self)  # type: ignore[arg-type]
        elif any(each.startswith(f"{name}.") for each in self._paths):
            spec = ModuleSpec(name, None)
        else:
            return None
        if spec and (not file or file.endswith("/__init__.py")):
            inside = f"{name}.".removeprefix(self._prefix).split(".")
            spec.submodule_search_locations = [str(self._code.folder.joinpath(*inside))]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's default module will do."""

    def exec_module(self, module: ModuleType) -> None:
        path = self._paths[module.__name__]
        if self._prefix:
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(self._code.sources[path], self._code.folder / path, "exec"), vars(module))

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """The `import` statement of modules that are kept apart."""
        top = self._prefix + _top_package(name)
        if level or not any(f"{each}.".startswith(f"{top}.") for each in self._paths):
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(self._prefix + name, fromlist=fromlist)
        return module if fromlist else sys.modules[top]
