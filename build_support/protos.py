"""Compiles `proto/*.proto` to the descriptor set that `paddle_compat.config.messages` loads."""

from pathlib import Path

PROTO_DIR = Path(__file__).resolve().parent.parent / "proto"


def generate(package_dir: Path) -> Path:
    """Write `config/messages.desc` under the `paddle_compat` folder given, unless it is fresh."""
    sources = sorted(PROTO_DIR.glob("*.proto"))
    target = package_dir / "config" / "messages.desc"
    newest_source = max(source.stat().st_mtime for source in sources)
    if target.exists() and target.stat().st_mtime > newest_source:
        return target

    from grpc_tools import protoc

    target.parent.mkdir(parents=True, exist_ok=True)
    # --include_imports puts each file after those it imports, the order a pool loads them in.
    options = [f"--proto_path={PROTO_DIR}", f"--descriptor_set_out={target}", "--include_imports"]
    if protoc.main(["protoc", *options, *map(str, sources)]) != 0:
        raise RuntimeError(f"protoc could not compile the files in {PROTO_DIR}")
    return target
