"""Finds the installed plugins and collects what they declare."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple, get_args

import pluggy
from click import Command

from lab_data.dilatometry.curve import Reader
from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from planner.problem import hookspecs
from planner.spec.constraint import Constraint
from planner.spec.goal import Goal
from planner.spec.quantity import Quantity, Variable
from planner.spec.template import Regressor, Template

_KINDS = {
    name.removeprefix("planner_"): get_args(hook.__annotations__["return"])[0]
    for name, hook in vars(hookspecs).items()
    if name.startswith("planner_")
}
"""The class of what each hook gives."""
_COLUMNS = ("quantities", "variables", "constraints")
"""These all become columns of one table, so they share one set of names."""


class Unavailable(Refusal):
    """No working plugin provides something that is asked for."""


@dataclass(eq=False)
class Plugin:
    """One entry point, whether or not it loaded."""

    name: str
    module: str
    distribution: str
    version: str
    provides: tuple[str, ...] = ()
    error: str | None = None


class Declared(NamedTuple):
    """One thing that a hook gave, and the plugin that brought it."""

    kind: str
    name: str
    templates: tuple[str, ...]
    """The templates that it belongs to. If there are none, it belongs to all."""
    thing: Any
    plugin: Plugin


class Catalogue:
    """Declarations by name, in pluggy's order: all of them, or those of one template."""

    def __init__(self, plugins: list[Plugin], entries: list[Declared], template: str = "") -> None:
        self.plugins, self.entries, self.template = plugins, entries, template
        self.owners: dict[tuple[str, str], Plugin] = {}
        self._by_kind: dict[str, dict[str, Any]] = defaultdict(dict)
        for entry in entries:
            if not (template and entry.templates) or template in entry.templates:
                self._admit(entry)
        self.quantities: dict[str, Quantity] = self._by_kind["quantities"]
        self.variables: dict[str, Variable] = self._by_kind["variables"]
        self.constraints: dict[str, Constraint] = self._by_kind["constraints"]
        self.templates: dict[str, Template] = dict(sorted(self._by_kind["templates"].items()))
        self.goals: dict[str, Goal] = self._by_kind["goals"]
        self.regressors: dict[str, Regressor] = self._by_kind["regressors"]
        self.readers: list[Reader] = list(self._by_kind["readers"].values())
        self.commands: dict[str, Command] = dict(sorted(self._by_kind["commands"].items()))

    def within(self, template: Template) -> "Catalogue":
        """The declarations that belong to the template, and those that it lists itself."""
        catalogue = Catalogue(self.plugins, self.entries, template.name)
        catalogue.borrow("quantities", *template.quantities)
        catalogue.borrow("variables", *template.process)
        catalogue.borrow("constraints", *template.constraints)
        return catalogue

    def borrow(self, kind: str, *names: str) -> None:
        """Lets in these names from other templates, unless this one has its own."""
        for entry in self.entries:
            if entry.kind == kind and entry.name in names and entry.name not in self._by_kind[kind]:
                self._admit(entry)

    def _admit(self, entry: Declared) -> None:
        self._by_kind[entry.kind][entry.name] = entry.thing
        self.owners[entry.kind, entry.name] = entry.plugin

    def find(self, kind: str, name: str, wanted_by: str) -> Any:
        """The declaration of that name. The refusal names any plugin that failed to load."""
        known = self._by_kind[kind]
        if name in known:
            return known[name]
        named = f"{wanted_by} names the {_noun(kind)} {name}"
        offered = sorted(n for n, each in known.items() if not getattr(each, "hidden", False))
        available = f"Available: {', '.join(offered) or 'none'}."
        elsewhere = (entry for entry in self.entries if (entry.kind, entry.name) == (kind, name))
        if homes := " and ".join(home for entry in elsewhere for home in entry.templates):
            raise Refusal(f"{named}, which is for {homes}, not {self.template}. {available}")
        failures = "".join(
            f" The plugin {plugin.name} ({plugin.distribution}) failed to load: {plugin.error}."
            for plugin in self.plugins
            if plugin.error
        )
        own = ", declare it under [properties]" if self.template and kind == "quantities" else ""
        raise Unavailable(
            f"{named}, which no working plugin provides.{failures} Correct the name{own}, or "
            f"install or repair its plugin. {available}"
        )


class Registry(Catalogue):
    """All plugins in one pluggy manager, so that ``tryfirst``, ``trylast`` and wrappers work."""

    def __init__(self) -> None:
        super().__init__([], [])
        self.manager = pluggy.PluginManager(hookspecs.PROJECT)
        self.manager.add_hookspecs(hookspecs)

    def add(self, entry_point: metadata.EntryPoint) -> None:
        """Takes all of a plugin or none of it. One that fails does not stop the others."""
        plugin = Plugin(entry_point.name, entry_point.value, *_origin(entry_point.dist))
        self.plugins.append(plugin)
        label = f"{plugin.name} ({len(self.plugins)})"  # Two distributions may use one name.
        try:
            module = entry_point.load()
            self.manager.register(module, label)
            self.manager.check_pending()  # A misspelt hook is silent without this.
            hooks = [caller.name for caller in self.manager.get_hookcallers(module) or ()]
            kinds = [kind for kind in _KINDS if f"planner_{kind}" in hooks]
            entries = [entry for entry in self.entries if entry.kind not in kinds]
            entries += [entry for kind in kinds for entry in self._call(kind, plugin)]
            _check_names(entries, plugin)
        except (Exception, SystemExit) as error:
            self.manager.unregister(name=label)
            plugin.error = f"{type(error).__name__}: {error}"
            return
        plugin.provides = tuple(f"{_noun(e.kind)} {e.name}" for e in entries if e.plugin is plugin)
        super().__init__(self.plugins, entries)

    def _call(self, kind: str, newcomer: Plugin) -> Iterator[Declared]:
        """What a hook gives now. All that was not there before is the newcomer's."""
        expected = _KINDS[kind]
        owners = {(e.name, e.templates): e.plugin for e in self.entries if e.kind == kind}
        for answer in getattr(self.manager.hook, f"planner_{kind}")():
            for thing in answer:
                if not isinstance(thing, expected):
                    raise TypeError(f"planner_{kind} must give {expected.__name__} objects")
                own = tuple(getattr(thing, "templates", ()))
                homes = own and tuple(dict.fromkeys((*own, *getattr(thing, "joins", ()))))
                owner = owners.get((thing.name, homes), newcomer)
                yield Declared(kind, thing.name, homes, thing, owner)


def _noun(kind: str) -> str:
    return _KINDS[kind].__name__.lower()


def _check_names(entries: list[Declared], newcomer: Plugin) -> None:
    """Raises ``ValueError`` if a name is declared again, unless that is for other templates."""
    seen = defaultdict[tuple[str, str], list[Declared]](list)
    for entry in entries:
        if entry.kind in _COLUMNS and entry.name in ELEMENTS:
            raise ValueError(f"the name {entry.name} is that of an element")
        rivals = seen["columns" if entry.kind in _COLUMNS else entry.kind, entry.name]
        for rival in rivals:
            if not (rival.templates and entry.templates) or {*rival.templates} & {*entry.templates}:
                for owner in {rival.plugin, entry.plugin} - {newcomer}:
                    raise ValueError(f"the name {entry.name} is taken by the plugin {owner.name}")
                raise ValueError(f"the name {entry.name} is declared twice")
        rivals.append(entry)


@cache
def _origin(dist: metadata.Distribution | None) -> tuple[str, str]:
    """A distribution's name and version. Each look-up would parse its whole metadata."""
    return (dist.name, dist.version) if dist else ("unknown", "")


@cache
def load() -> Registry:
    """The installed plugins, looked up once."""
    return discover()


def discover(ours: bool = True) -> Registry:
    """Loads the installed plugins. Our own come first, so that a clash refuses the newcomer."""
    registry = Registry()
    found = sorted(metadata.entry_points(group=hookspecs.PROJECT), key=lambda entry: entry.name)
    own = [entry for entry in found if _origin(entry.dist)[0] == "alloy-planner"]
    for entry_point in (own if ours else []) + [entry for entry in found if entry not in own]:
        registry.add(entry_point)
    return registry
