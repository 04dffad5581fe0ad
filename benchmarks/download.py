"""A large file from a server on loopback, against curl followed by md5sum: `python -m benchmarks.download`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import machine, median_seconds

NAME = "Raw Aggregated Frames Data.zip"


def serve(archive: Path) -> ThreadingHTTPServer:
    md5 = subprocess.check_output(["md5sum", archive], text=True).split()[0]
    record = {"id": 1, "files": [{"key": NAME, "size": archive.stat().st_size, "checksum": f"md5:{md5}"}]}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            listing = json.dumps(record).encode() if self.path == "/api/records/1" else b""
            self.send_response(200)
            self.send_header("Content-Length", str(len(listing) or archive.stat().st_size))
            self.end_headers()
            if listing:
                self.wfile.write(listing)
            else:
                with archive.open("rb") as file:
                    self.connection.sendfile(file)

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def write_archive(path: Path, megabytes: int) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("Raw/Arrival/Kos/a.csv", "Frame Number\n")
        with archive.open("Raw/Arrival/Kos/a.mp4", "w", force_zip64=True) as video:
            for _ in range(megabytes):
                video.write(os.urandom(1_000_000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2000)
    megabytes = parser.parse_args().megabytes
    with TemporaryDirectory() as folder:
        archive, out = Path(folder, "served.zip"), Path(folder, "out")
        write_archive(archive, megabytes)
        url = f"http://127.0.0.1:{serve(archive).server_port}"
        environment = os.environ | {"BERTHDATA_ZENODO_URL": url, "no_proxy": "127.0.0.1"}
        peaks_mb = []

        def curl() -> None:
            subprocess.run(
                ["curl", "-sf", "--create-dirs", "-o", out / NAME, f"{url}/file"], env=environment, check=True
            )
            subprocess.check_output(["md5sum", out / NAME])

        def ours() -> None:
            command = [sys.executable, "-m", "berthdata_cli", "download", "rbad", "--record", "1", "--out", out]
            process = subprocess.Popen(
                [*command, "--part", "radar", "--whole-archive"], env=environment, stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError("the download failed")
            peaks_mb.append(usage.ru_maxrss / 1024)

        seconds = median_seconds({"curl": curl, "ours": ours}, tidy=lambda: shutil.rmtree(out))
    print(f"{megabytes:,} MB of random bytes. {machine()}")
    print(f"curl, then md5sum: {seconds['curl']:.2f} s")
    print(f"berthdata download: {seconds['ours']:.2f} s with start-up and fsync, {max(peaks_mb):.0f} MB of memory")


if __name__ == "__main__":
    main()
