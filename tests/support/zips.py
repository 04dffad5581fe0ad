"""Zips as other programs write them."""

import io
import zipfile
import zlib
from unittest.mock import patch

import inflate64

STYLES = ("deflate", "stored", "deflate64", "zip64", "streamed", "commented")


class _Unseekable(io.BytesIO):
    """Makes zipfile put each member's sizes after its data."""

    def seek(self, *_):
        raise OSError


def zipped(files, style="deflate"):
    buffer = _Unseekable() if style == "streamed" else io.BytesIO()
    method = zipfile.ZIP_STORED if style in ("stored", "deflate64") else zipfile.ZIP_DEFLATED
    limit = 100 if style == "zip64" else zipfile.ZIP64_LIMIT
    with patch("zipfile.ZIP64_LIMIT", limit), zipfile.ZipFile(buffer, "w", method) as archive:
        archive.comment = b"a comment" * (style == "commented")
        for name, data in files.items():
            if style == "deflate64":
                deflater = inflate64.Deflater()
                archive.writestr(name, deflater.deflate(data) + deflater.flush())
                entry = archive.getinfo(name)
                entry.compress_type, entry.file_size, entry.CRC = 9, len(data), zlib.crc32(data)
            else:
                archive.writestr(name, data)
    return buffer.getvalue()
