"""Parts that are known by name: gazed's own, and those that other packages add."""

import functools
import pkgutil
from typing import Generic, TypeVar

from tracker.core.errors import GazedError

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """Each part is given as `module:attribute`, and is imported only when it is asked for."""

    def __init__(self, group: str, own: dict[str, str]) -> None:
        """`group` is that of the entry points."""
        self._group, self._own = group, own

    @functools.cached_property
    def _added(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # slow, and seldom needed

        return {point.name: point.value for point in entry_points(group=self._group)}

    def names(self) -> list[str]:
        return [*self._own, *sorted(self._added.keys() - self._own.keys())]

    def __contains__(self, name: object) -> bool:
        return name in self._own or name in self._added

    def __getitem__(self, name: str) -> Part:
        place = self._own.get(name) or self._added[name]
        try:
            return pkgutil.resolve_name(place)
        except (ImportError, AttributeError) as error:
            raise GazedError(f"{name} cannot be loaded from {place}: {error}") from None
