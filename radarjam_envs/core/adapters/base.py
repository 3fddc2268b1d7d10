"""What the adapters share: the render mode, and for Gymnasium's two, a spec with the horizon."""

from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from radarjam_envs.core.adapters.viewer import Viewer
from radarjam_envs.core.settings import InputError


class Adapter:
    """An environment over a world. `keywords` are the settings that it was made with."""

    keywords: dict[str, Any]
    _viewer: Viewer
    _spec: EnvSpec | None = None

    @property
    def render_mode(self) -> str | None:
        """As it was made. Only a world that will be drawn keeps what a picture needs."""
        return self._viewer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        if mode != self._viewer.mode:
            raise InputError("render_mode can't be set on an environment: make a new one")

    @property
    def horizon(self) -> int | None:
        """The steps in an episode, or None if episodes differ in length."""
        return None

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's recipe for this environment. Its `max_episode_steps` is any fixed horizon."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None and spec.max_episode_steps is None:
            spec = replace(spec, max_episode_steps=self.horizon)
        self._spec = spec
