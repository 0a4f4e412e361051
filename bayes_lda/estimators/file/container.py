"""A NetCDF file with a checksum after it, written whole or not at all."""

import os
import shutil
import stat
import tempfile
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

_MARK = b"bayes_lda crc32:"
_TRAILER = len(_MARK) + 4


def write_tree(path: str | os.PathLike[str], tree: Any) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {target.name}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot save over {path}: it is not an ordinary file.")
    # Renaming asks only the folder's permission, so the file's own is checked here.
    if target.exists() and not (
        target.stat().st_mode & stat.S_IWUSR and os.access(target, os.W_OK)
    ):
        raise PermissionError(f"Cannot save over {path}: it is read-only.")
    # HDF5 can crash the process after a failed write, so it writes only to memory.
    image = tree.to_netcdf(engine="h5netcdf")
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=target.parent) as folder:
        draft = Path(folder, "draft.nc")
        with draft.open("wb") as file:
            file.write(image)
            file.write(_trailer(image))
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def open_tree(path: str | os.PathLike[str]) -> tuple[Any, bool]:
    """Return the file's tree, and whether it had a checksum.

    The checksum comes first, because HDF5 can loop for ever on damaged bytes.
    """
    import xarray as xr

    content = Path(path).read_bytes()
    image = memoryview(content)[:-_TRAILER]
    trailer = content[-_TRAILER:]
    checked = trailer.startswith(_MARK)
    if checked and trailer != _trailer(image):
        raise damaged(path, "its checksum is wrong")
    try:
        return xr.open_datatree(BytesIO(content), engine="h5netcdf", phony_dims="sort"), checked
    except UNREADABLE as error:
        raise damaged(path, error) from error


UNREADABLE = (OSError, ValueError, KeyError, TypeError, RuntimeError)


def damaged(path: str | os.PathLike[str], cause: Any) -> ValueError:
    return ValueError(f"{path} is truncated, damaged or not a bayes_lda file ({cause}).")


def _trailer(image: memoryview) -> bytes:
    return _MARK + zlib.crc32(image).to_bytes(4)
