"""The files of a Zenodo record."""

import os
import re
from urllib.parse import quote

from berthdata.errors import DownloadError, InputError
from berthdata.transfer.client import Client, RemoteFile


def record_files(client: Client, record: str) -> list[RemoteFile]:
    """`record` is an id, a DOI or a record's address. `BERTHDATA_ZENODO_URL` replaces the host."""
    host = (os.environ.get("BERTHDATA_ZENODO_URL") or "https://zenodo.org").rstrip("/")
    number = re.fullmatch(r"(?:.*zenodo\.|.*/records?/)?(\d+)/?", record.strip())
    if not number:
        raise InputError(f"{record!r} is not a Zenodo record. Give its number, such as 16936465.")
    url = f"{host}/api/records/{number[1]}"
    answer = client.json(url)
    try:
        # A concept id redirects to its newest version, and only that version's id serves files.
        base = f"records/{int(answer['id'])}/files"
        return [
            RemoteFile(
                entry["key"],
                (
                    f"{host}/api/{base}/{quote(entry['key'], safe='')}/content",
                    f"{host}/{base}/{quote(entry['key'], safe='')}",
                ),
                int(entry["size"]),
                bytes.fromhex(entry["checksum"].removeprefix("md5:")).hex(),
            )
            for entry in answer["files"]
        ]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise DownloadError(f"{url} does not list files as Zenodo does. Check the record and the host.") from error
