"""Training logs as CSV and for TensorBoard."""

import pathlib
import sys

import tensorboardX
import tqdm
from acme.utils import loggers

from normpot.core import text


class _TensorBoard(loggers.Logger):
    """Acme's own needs TensorFlow."""

    def __init__(self, folder: pathlib.Path) -> None:
        self._writer = tensorboardX.SummaryWriter(str(folder))

    def write(self, data: loggers.LoggingData) -> None:
        for name, value in data.items():
            if name != "steps" and value is not None:
                self._writer.add_scalar(name, value, data["steps"])

    def close(self) -> None:
        self._writer.close()


class _Table(loggers.CSVLogger):
    def __init__(self, path: pathlib.Path) -> None:
        super().__init__(path.open("a", newline=""), flush_every=1)

    def close(self) -> None:
        self._file.close()


class _Console(loggers.Logger):
    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def write(self, data: loggers.LoggingData) -> None:
        values = [f"{name} {text.number(data[name])}" for name in self._names]
        tqdm.tqdm.write(f"{data['steps']:,} steps: {', '.join(values)}", sys.stderr)

    def close(self) -> None:
        """It holds nothing."""


def make_logger(folder: pathlib.Path, printed: tuple[str, ...] = ()) -> loggers.Logger:
    """Writes a row for each update to `log.csv`, and the same numbers under `tensorboard/`.

    The columns named in `printed` also go to standard error.
    """
    stores = [_Table(folder / "log.csv"), _TensorBoard(folder / "tensorboard")]
    return loggers.Dispatcher([*stores, _Console(printed)] if printed else stores)
