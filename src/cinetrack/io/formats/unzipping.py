"""gzip and zlib for reading. zlib-ng unpacks faster, but is not built for every processor."""

try:
    from zlib_ng import gzip_ng as gzip
    from zlib_ng import zlib_ng as zlib
except ImportError:
    import gzip  # type: ignore[no-redef, unused-ignore]
    import zlib  # type: ignore[no-redef, unused-ignore]

__all__ = ["gzip", "zlib"]
