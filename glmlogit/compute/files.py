"""Writing a file so that a reader finds the old one or the new one, and never a part."""

import os
import uuid
from pathlib import Path

from glmlogit.errors import GlmError

FilePath = str | os.PathLike[str]


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise GlmError(f"path must be the name of a file, not {type(path).__name__}.")
    return Path(path).expanduser()


def write(path: Path, content: bytes) -> None:
    target = path.resolve()  # through a link, rather than over it
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.is_file():  # a private file stays private
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
