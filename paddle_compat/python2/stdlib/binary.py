"""Modules that work on bytes."""

from __future__ import annotations

from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime.files import File, binary_stream, for_program
from paddle_compat.python2.runtime.strings import from_bytes, to_bytes, to_text
from paddle_compat.python2.stdlib.wrapping import Names, each, on_bytes


@adapts("struct")
def adapt_struct(struct: Any) -> Names:
    def pack(layout: str, *values: Any) -> Any:
        try:
            return from_bytes(struct.pack(layout, *map(to_bytes, values)))
        except struct.error:  # a whole float passed for an integer
            whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
            return from_bytes(struct.pack(layout, *map(to_bytes, whole)))

    def unpack(layout: str, data: Any) -> Any:
        values = struct.unpack(layout, to_bytes(data))
        return for_program(values) if "s" in layout or "c" in layout or "p" in layout else values

    def unpack_from(layout: str, buffer: Any, offset: int = 0) -> Any:
        # Programs step through a whole file with this: convert only the part that is read.
        start = offset + len(buffer) if offset < 0 else offset
        return unpack(layout, buffer[start : start + struct.calcsize(layout)])

    class Struct:
        def __init__(self, layout: str) -> None:
            self.format, self.size = layout, struct.calcsize(layout)

        def pack(self, *values: Any) -> Any:
            return pack(self.format, *values)

        def pack_into(self, buffer: Any, offset: int, *values: Any) -> None:
            struct.pack_into(self.format, buffer, offset, *map(to_bytes, values))

        def unpack(self, data: Any) -> Any:
            return unpack(self.format, data)

        def unpack_from(self, buffer: Any, offset: int = 0) -> Any:
            return unpack_from(self.format, buffer, offset)

    pack_into = on_bytes(struct.pack_into)
    return {
        "Struct": Struct,
        "pack": pack,
        "pack_into": pack_into,
        "unpack": unpack,
        "unpack_from": unpack_from,
    }


@adapts("array")
def adapt_array(module: Any) -> Names:
    class Array(module.array):
        def __new__(cls, typecode: str, *values: Any) -> Any:
            code = "u" if typecode == "c" else typecode
            return super().__new__(cls, code, *(values if code == "u" else map(to_bytes, values)))

        def __init__(self, *args: Any) -> None:
            pass

        def fromfile(self, file: File, count: int) -> None:
            super().fromfile(binary_stream(file), count)

        def tostring(self) -> Any:
            return self.tounicode() if self.typecode == "u" else from_bytes(self.tobytes())

    return {"array": Array, "ArrayType": Array}


@adapts("hashlib")
def adapt_hashlib(hashlib: Any) -> Names:
    names = each(on_bytes, hashlib, "md5 sha1 sha224 sha256 sha384 sha512")
    return dict(names, new=lambda name, data="": hashlib.new(name, to_bytes(data)))


@adapts("hmac")
def adapt_hmac(hmac: Any) -> Names:
    def new(key: Any, msg: Any = None, digestmod: Any = "md5") -> Any:
        return hmac.new(to_bytes(key), to_bytes(msg), digestmod)

    return {"new": new}


@adapts("uuid")
def adapt_uuid(uuid: Any) -> Names:
    def of_text(make: Any) -> Any:
        return lambda namespace, name: make(namespace, to_text(name))

    return each(of_text, uuid, "uuid3 uuid5")


@adapts("md5")
def adapt_md5(hashlib: Any) -> Names:
    return dict.fromkeys(("new", "md5"), on_bytes(hashlib.md5))


@adapts("sha")
def adapt_sha(hashlib: Any) -> Names:
    return dict.fromkeys(("new", "sha"), on_bytes(hashlib.sha1))


@adapts("base64")
def adapt_base64(base64: Any) -> Names:
    kinds = ("b16", "b32", "b64", "standard_b64", "urlsafe_b64")
    names = each(on_bytes, base64, " ".join(f"{kind}encode {kind}decode" for kind in kinds))
    encode, decode = on_bytes(base64.encodebytes), on_bytes(base64.decodebytes)
    return dict(names, encodestring=encode, decodestring=decode)


@adapts("binascii")
def adapt_binascii(binascii: Any) -> Names:
    names = each(on_bytes, binascii, "a2b_base64 a2b_hex b2a_base64 b2a_hex hexlify unhexlify")
    return dict(names, crc32=_signed(binascii.crc32))


def _signed(checksum: Any) -> Any:
    return lambda data, *start: (checksum(to_bytes(data), *start) + 2**31) % 2**32 - 2**31


@adapts("zlib")
def adapt_zlib(zlib: Any) -> Names:
    names = each(on_bytes, zlib, "compress decompress")
    return dict(names, crc32=_signed(zlib.crc32), adler32=_signed(zlib.adler32))


@adapts("marshal")
def adapt_marshal(marshal: Any) -> Names:
    def restore(value: Any) -> Any:
        if isinstance(value, dict):
            return dict(map(restore, value.items()))
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)(map(restore, value))
        return from_bytes(value)

    return {
        "dumps": lambda *args: from_bytes(marshal.dumps(*args)),
        "loads": lambda data: restore(marshal.loads(to_bytes(data))),
        "load": lambda file: restore(marshal.load(binary_stream(file))),
    }
