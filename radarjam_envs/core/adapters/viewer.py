"""Gymnasium's three render modes, for any game that can draw and describe itself."""

from typing import Any

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import Game
from radarjam_envs.core.settings import unknown

RENDER_MODES = ("rgb_array", "human", "ansi")


def metadata(fps: int = 20) -> dict[str, Any]:
    """A fresh `metadata` dictionary."""
    return {"render_modes": list(RENDER_MODES), "render_fps": fps}


class Viewer:
    """Renders in one mode. It holds no window handle, so an environment stays picklable."""

    def __init__(self, mode: str | None, fps: int) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise unknown("render_mode", mode, RENDER_MODES)
        self.mode = mode
        self._fps = fps
        self._has_window = False

    def render(self, game: Game, index: int = 0) -> Array | str | None:
        """What `env.render()` returns for one episode of a game."""
        if self.mode == "ansi":
            return game.describe(index)
        if self.mode is None:
            return None
        frame = game.draw(index)
        if self.mode == "rgb_array":
            return frame
        self._show(frame)
        return None

    def _show(self, frame: Array) -> None:
        import pygame

        size = frame.shape[1], frame.shape[0]
        pygame.display.init()
        window = pygame.display.get_surface()
        if window is None or window.get_size() != size:
            window = pygame.display.set_mode(size)
            pygame.display.set_caption("radarjam")
        self._has_window = True
        pygame.surfarray.blit_array(window, frame.swapaxes(0, 1))
        pygame.event.pump()
        pygame.display.flip()
        pygame.time.wait(1000 // self._fps)

    def close(self) -> None:
        """Close the window, if this viewer opened one."""
        if self._has_window:
            import pygame

            pygame.display.quit()
            self._has_window = False
