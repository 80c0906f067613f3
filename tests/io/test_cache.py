import os

from pmer.io.cache import Cache


def test_the_entries_used_longest_ago_go_first(tmp_path):
    cache = Cache(tmp_path, cap_bytes=2500)
    for key in "abc":
        cache.put(key, key.encode() * 1000)
    for path in tmp_path.iterdir():
        os.utime(path, (1, 1))
    assert cache.get("a") and cache.get("c")
    cache.trim()
    assert [cache.has(key) for key in "abc"] == [True, False, True]


def test_a_damaged_entry_and_an_unwritable_folder_are_misses(tmp_path):
    cache = Cache(tmp_path)
    cache.put("a", b"value")
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.get("a") is None
    blocked = Cache(entry / "below a file", 100)
    blocked.put("a", b"value")
    blocked.trim()
    assert blocked.get("a") is None
