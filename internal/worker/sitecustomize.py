"""Makes a Python that has the user's checkout installed import the worktree's code instead.

Every Python that a command starts runs this, so it imports little and keeps to old syntax.
"""

import os
import sys

CHECKOUT = os.environ.get("TROUPE_CHECKOUT", "")
WORKTREE = os.environ.get("TROUPE_WORKTREE", "")
HERE = os.path.dirname(os.path.abspath(__file__))


def within(directory, path):
    # type: (str, str) -> bool
    return (path + os.sep).startswith(directory + os.sep)


def redirect(path):
    # type: (str) -> str
    """The worktree's path for one of the project's files in the checkout, or else the same path."""
    real = os.path.realpath(path)
    if not os.path.isabs(path) or not within(CHECKOUT, real) or within(WORKTREE, real) or within(HERE, real):
        return path
    # A virtualenv, or Python itself, may lie in the checkout.
    prefixes = [os.path.realpath(p) for p in (sys.prefix, getattr(sys, "base_prefix", sys.prefix))]
    if "site-packages" in real.split(os.sep) or any(within(p, real) and not within(p, CHECKOUT) for p in prefixes):
        return path
    return WORKTREE + real[len(CHECKOUT):]


def installed_copies():
    # type: () -> dict[str, str]
    """The top-level modules that were copied from the checkout by an install, each with where it is."""
    copies = {}
    for directory in sys.path:
        if not directory.endswith("-packages") or not os.path.isdir(directory):
            continue
        for name in os.listdir(directory):
            info = os.path.join(directory, name)
            if not name.endswith(".dist-info") or not os.path.exists(info + "/direct_url.json"):
                continue
            import json
            from urllib.parse import unquote

            with open(info + "/direct_url.json") as file:
                origin = json.load(file)
            source = unquote(origin["url"])[len("file://"):]
            if "dir_info" in origin and not origin["dir_info"].get("editable") and redirect(source) != source:
                with open(info + "/RECORD") as file:
                    copies.update((line.split("/")[0].split(".")[0], directory) for line in file)
    return copies


class Finder(object):
    """Asks the finders behind it, and corrects an answer that leads to the checkout."""

    def __init__(self, copies):
        # type: (dict[str, str]) -> None
        self.copies = copies

    def find_spec(self, name, path=None, target=None):
        # type: (str, list[str] | None, object) -> object
        behind = sys.meta_path[sys.meta_path.index(self) + 1:]
        specs = (f.find_spec(name, path, target) for f in behind if hasattr(f, "find_spec"))
        spec = next((s for s in specs if s is not None), None)
        if spec is None:
            return None
        if not spec.has_location:
            places = list(spec.submodule_search_locations or [])
            if [redirect(p) for p in places] != places:
                spec.submodule_search_locations = [redirect(p) for p in places]
            return spec
        if name in self.copies and within(self.copies[name], spec.origin):
            raise ImportError(
                "troupe: %s is a copy of your checkout's code, not the worktree's; install the project with "
                "`pip install -e`, or in a virtualenv that `setup` makes" % spec.origin
            )
        # Below a package that is the worktree's, only a finder's own table can lead back.
        origin = redirect(spec.origin) if path is None or within(CHECKOUT, spec.origin) else spec.origin
        if origin == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ImportError("troupe: %s is only in your checkout; if it is built, build it in `setup`" % spec.origin)
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, origin)


def leave_checkout():
    # type: () -> None
    sys.path[:] = [redirect(path) for path in sys.path]
    if sys.version_info[0] < 3:
        return
    try:
        copies = installed_copies()
    except (OSError, ValueError, KeyError):  # a damaged install is for pip to report
        copies = {}
    # Some editable installs add a finder, and no path.
    if copies or any("editable" in str(getattr(f, "__module__", "")).lower() for f in sys.meta_path):
        import importlib.util  # noqa: F401 (loaded first, since the finder uses it)

        sys.meta_path.insert(0, Finder(copies))


def run_hidden_sitecustomize():
    # type: () -> None
    """Runs the sitecustomize that this one hides, if there is one."""
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != HERE]
    this = sys.modules.pop(__name__)
    sys.modules["troupe_" + __name__] = this
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if CHECKOUT and WORKTREE:
    leave_checkout()
run_hidden_sitecustomize()
