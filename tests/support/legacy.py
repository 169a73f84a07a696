"""Runs legacy programs, which change their interpreter for good, in processes of their own."""

import io
import os
import subprocess
import sys
import tarfile
import textwrap


def write(folder, files):
    for name, source in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())


def tar_of(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def python(folder, *arguments, stdin="", **variables):
    inherited = {name: value for name, value in os.environ.items() if "_PADDLE_COMPAT" not in name}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env={**inherited, "XDG_CACHE_HOME": str(folder.parent / "cache"), **variables},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        check=False,
    )


def run(folder, *arguments, **options):
    return python(folder, "-m", "paddle_compat", "run", *arguments, **options)


def output(result):
    assert result.returncode == 0, result.stderr
    return result.stdout
