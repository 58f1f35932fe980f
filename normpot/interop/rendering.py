"""The adapters' render modes."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from normpot.core.errors import InputError, SettingWarning, unknown

METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 20}
_WINDOW_SIDE = 720  # Pixels, at most, unless the picture itself is larger.


def check_engine(mode: str | None, engine: str | None) -> None:
    """Raises `InputError` if a render mode is asked of an engine that cannot draw the world."""
    if mode and engine == "jax":
        raise InputError('render_mode needs engine="lua", since JAX draws only the players\' views')


class Renderer:
    """Returns a picture, or shows it in a window that opens with the first one."""

    def __init__(self, mode: str | None, title: str) -> None:
        if mode not in (None, *METADATA["render_modes"]):
            raise unknown("render_mode", mode, METADATA["render_modes"])
        self._mode, self._title = mode, title
        self._clock: Any = None  # While a window is open.
        self._gave_up = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_clock": None, "_gave_up": False}

    def render(self, picture: Callable[[], np.ndarray]) -> np.ndarray | None:
        self.update_window(picture)
        return picture() if self._mode == "rgb_array" else None

    def update_window(self, picture: Callable[[], np.ndarray]) -> None:
        """Does nothing unless the mode is "human". Then it keeps to the frame rate."""
        if self._mode != "human" or self._gave_up:
            return
        pixels = picture()
        import pygame

        if not (self._clock and pygame.display.get_init()) and not self._open():
            return
        image = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
        image = pygame.transform.scale_by(image, max(_WINDOW_SIDE // max(image.get_size()), 1))
        window = pygame.display.get_surface()
        if window is None or window.get_size() != image.get_size():
            window = pygame.display.set_mode(image.get_size())
            pygame.display.set_caption(f"normpot: {self._title}")
        window.blit(image, (0, 0))
        pygame.display.flip()
        self._clock.tick(METADATA["render_fps"])
        if pygame.event.get(pygame.QUIT):
            self.close()
            self._gave_up = True
        else:
            pygame.event.clear()

    def _open(self) -> bool:
        import pygame

        from normpot.engines.lab2d.display import require_display

        try:
            require_display()
        except InputError:
            message = "render_mode='human' does nothing without a display; use 'rgb_array'."
            warnings.warn(message, SettingWarning, stacklevel=4)
            self._gave_up = True
            return False
        self._clock = pygame.time.Clock()
        return True

    def close(self) -> None:
        if self._clock:
            import pygame

            pygame.display.quit()
        self._clock = None
