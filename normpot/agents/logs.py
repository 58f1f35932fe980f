"""Training logs as CSV and for TensorBoard."""

import pathlib

import tensorboardX
from acme.utils import loggers


class _TensorBoard(loggers.Logger):
    """Acme's own needs TensorFlow."""

    def __init__(self, folder: pathlib.Path) -> None:
        self._writer = tensorboardX.SummaryWriter(str(folder))

    def write(self, data: loggers.LoggingData) -> None:
        for name, value in data.items():
            if name != "steps":
                self._writer.add_scalar(name, value, data["steps"])

    def close(self) -> None:
        self._writer.close()


class _Table(loggers.CSVLogger):
    def __init__(self, path: pathlib.Path) -> None:
        super().__init__(path.open("a", newline=""))

    def close(self) -> None:
        self._file.close()


def make_logger(folder: pathlib.Path) -> loggers.Logger:
    """Writes a row for each update to `log.csv`, and the same numbers under `tensorboard/`."""
    return loggers.Dispatcher([_Table(folder / "log.csv"), _TensorBoard(folder / "tensorboard")])
