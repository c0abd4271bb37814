"""Fetches Lua's source, and unpacks it twice: as it is into stock/, and edited into edited/."""

import argparse
import hashlib
import re
import shutil
import subprocess
import sys
import tarfile
import urllib.parse
import urllib.request
from pathlib import Path

UPSTREAM = "lua5.4_5.4.4.orig.tar.gz"
DEBIAN = "lua5.4_5.4.4-3+deb12u1.debian.tar.xz"
CHECKSUMS = {UPSTREAM: "164c7849653b80ae67bec4b7473b884bf5cc8d2dca05653475ec2ed27b9ebf61",
             DEBIAN: "2d8e0e380722c648cfeffb8d58287865619b4d035544d93d7ef3a2eaf627abe6"}
EDIT = re.compile(r"^(\S+) (\d+)(?:\+|-(\d+))\n((?:    .*\n)*)", re.MULTILINE)


def checked(archive: Path, name: str) -> Path:
    found = hashlib.sha256(archive.read_bytes()).hexdigest()
    if found != CHECKSUMS[name]:
        sys.exit(f"{archive} has the SHA-256 {found}, but {name} has {CHECKSUMS[name]}")
    return archive


def fetched(name: str, folder: Path) -> Path:
    """From the folder in which this machine's Debian mirror has the package."""
    archive = folder / name
    if not archive.exists():
        uris = subprocess.run(["apt-get", "download", "--print-uris", "lua5.4"], cwd=folder,
                              stdout=subprocess.PIPE, text=True, check=True).stdout
        pool = uris.split("'")[1].rpartition("/")[0]
        with urllib.request.urlopen(f"{pool}/{urllib.parse.quote(name)}") as response:
            archive.write_bytes(response.read())
    return checked(archive, name)


def unpack(upstream: Path, debian: Path | None, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    subprocess.run(["tar", "-xmf", upstream, "-C", folder, "--strip-components=2",
                    "lua-5.4.4/src"], check=True)
    if debian is None:
        return
    with tarfile.open(debian) as archive:
        for name in sorted(name for name in archive.getnames() if "-cve-" in name):
            if fix := archive.extractfile(name):
                subprocess.run(["patch", "-s", "-p2", "-d", folder], input=fix.read(), check=True)


def edit(folder: Path) -> str:
    text = Path(__file__).with_name("edits.txt").read_text()
    edits = [(name, int(first) - (1 if last else 0), int(last or first), new.splitlines(True))
             for name, first, last, new in EDIT.findall(text)]
    for name, begin, end, new in sorted(edits, reverse=True):
        lines = (folder / name).read_text().splitlines(True)
        lines[begin:end] = new
        (folder / name).write_text("".join(lines))
    (folder / "lgc.c").unlink()
    return (f"{len(edits)} edits in {len({edit[0] for edit in edits})} files: "
            f"{sum(end - begin for _, begin, end, _ in edits)} lines out, "
            f"{sum(len(edit[3]) for edit in edits)} in")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tarball", type=Path, help="lua-5.4.4.tar.gz, without Debian's fixes")
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    try:
        own = arguments.tarball
        upstream = checked(own, UPSTREAM) if own else fetched(UPSTREAM, folder)
        debian = None if own else fetched(DEBIAN, folder)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Cannot get Lua's source: {error}\nSet LUA_TARBALL to a lua-5.4.4.tar.gz.")
    unpack(upstream, debian, folder / "stock")
    unpack(upstream, debian, folder / "edited")
    print(edit(folder / "edited"))


if __name__ == "__main__":
    main()
