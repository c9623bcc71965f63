"""Drives the Thrift gateway with HappyBase: client.py MAKER USER TRANSPORT PROTOCOL.

The table is made through the HOST:PORT of MAKER, and used through that of USER.
"""

import sys

import happybase
from Hbase_thrift import AlreadyExists, IllegalArgument, IOError, Mutation, TAppend

maker, user, transport, protocol = sys.argv[1:]


def connect(address=user, **options):
    host, port = address.split(":")
    return happybase.Connection(host, int(port), timeout=60_000, transport=transport, protocol=protocol, **options)


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def fails(exception, cause, call, *args):
    try:
        call(*args)
    except exception as error:
        assert cause in repr(error.message), error.message
    else:
        raise AssertionError(f"no {exception.__name__} about {cause}")


def keys(**scan):
    return b" ".join(key for key, _ in table.scan(**scan)).decode()


connection = connect()
name = f"{transport}_{protocol}".encode()
families = {"personal data": {"max_versions": 2, "compression": "snappy", "time_to_live": 86400}, "f": {}}
connect(maker).create_table(name, families)
fails(AlreadyExists, name.decode(), connection.create_table, name, families)
assert name in connection.tables()
table = connection.table(name)
personal = table.families()[b"personal data"]
same((personal["max_versions"], personal["compression"], personal["time_to_live"]), (2, b"SNAPPY", 86400))
same([(region["start_key"], region["end_key"]) for region in table.regions()], [(b"", b"")])

# Any bytes, and versions.
everything = bytes(range(256))
table.put(everything, {b"f:" + everything: everything * 4096, b"f:": b""})
same(table.row(everything), {b"f:" + everything: everything * 4096, b"f:": b""})
table.delete(everything)
same(table.row(everything), {})
for timestamp in 1, 2, 3, 4:
    table.put("v", {"f:a": str(timestamp)}, timestamp=timestamp)
same(table.cells("v", "f:a", include_timestamp=True), [(b"4", 4), (b"3", 3), (b"2", 2)])
same(table.row("v", timestamp=4), {b"f:a": b"3"})
table.delete("v", ["f:a"], timestamp=3)
same(table.cells("v", "f:a"), [b"4"])

# A row's changes apply in order, and all or none.
with table.batch() as batch:
    batch.put("v", {"f:b": "gone"})
    batch.delete("v")
    batch.put("v", {"f:c": "kept"})
fails(IOError, "NoSuchColumnFamilyException", table.put, "v", {"f:d": "x", "nope:d": "x"})
fails(IllegalArgument, "family:qualifier", table.put, "v", {"f:d": "x", "f": "x"})
same(table.rows(["v", "absent"]), [(b"v", {b"f:c": b"kept"})])

# Writes that read.
same([table.counter_inc("v", "f:n") for _ in range(20)], list(range(1, 21)))
table.counter_set("v", "f:n", 3)
same(table.counter_dec("v", "f:n", 5), -2)
same([cell.value for cell in connection.client.append(TAppend(name, b"v", [b"f:c"], [b"!"]))], [b"kept!"])
claim = name, b"v", b"f:owner", None, Mutation(column=b"f:owner", value=b"me"), {}
same([connection.client.checkAndPut(*claim) for _ in range(2)], [True, False])
table.delete("v")

# Scans.
with table.batch() as batch:
    batch.put("ann", {"personal data:city": "Oslo", "f:age": "31"})
    batch.put("bob", {"personal data:city": "Lima", "f:age": "45"})
    batch.put("bea", {"personal data:city": "Oslo"})
    batch.put("cy", {"f:age": "27", "f:pet": "cat"})
same(keys(batch_size=3), "ann bea bob cy")
same(keys(row_prefix=b"b", reverse=True), "bob bea")
same(keys(row_start="bea", row_stop="cy"), "bea bob")
same(keys(columns=["f"], limit=2), "ann bob")
same(keys(scan_batching=1), "ann ann bea bob bob cy cy")
same([list(row) for _, row in table.scan(limit=1, sorted_columns=True)], [[b"f:age", b"personal data:city"]])
old = connect(compat="0.90").table(name)
same([key for key, _ in old.scan(row_prefix=b"b")], [b"bea", b"bob"])

# Filters.
oslo = "SingleColumnValueFilter('personal data', 'city', =, 'binary:Oslo'%s)"
same(keys(filter=oslo % ""), "ann bea cy")
same(keys(filter=oslo % ", true, true"), "ann bea")
same(keys(filter=oslo % ", true, true", columns=["f:age"]), "ann")
same(keys(filter="PrefixFilter('b') AND PageFilter(1)"), "bea")
same(keys(filter="RowFilter(=, 'regexstring:^(a|c)') OR ValueFilter(=, 'substring:LIM')"), "ann bob cy")
same(keys(filter="SKIP ValueFilter(!=, 'binary:Oslo')", reverse=True), "cy bob")
same(list(table.scan(filter="ColumnPrefixFilter('p') AND KeyOnlyFilter()")), [(b"cy", {b"f:pet": b""})])
fails(IOError, "NoSuchFilter", lambda: keys(filter="NoSuchFilter()"))

# The time-series tables can only be read.
fails(IOError, "belongs to the server", connection.disable_table, "tsdb")

connection.delete_table(name, disable=True)
fails(IOError, "TableNotFoundException", table.row, "ann")
print("passed")
