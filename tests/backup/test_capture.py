import json
import sqlite3
import threading
from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st

from hearth.backup.capture import capture
from hearth.backup.rows import load, rows_of, table_names, write_schema
from hearth.house.database import Database
from hearth.house.files import write_atomically


def test_files_and_the_database_are_of_one_instant_while_both_change(tmp_path):
    (rooms := tmp_path / "home/rooms/a/workroom").mkdir(parents=True)
    Database(tmp_path / "home/hearth.db").close()
    stop = threading.Event()

    def count():
        with closing(sqlite3.connect(tmp_path / "home/hearth.db", isolation_level=None)) as database:
            for number in range(10**6):
                write_atomically(rooms / "count", str(number))
                database.execute("UPDATE identity SET id = ?", [str(number)])
                counting.set()
                if stop.wait(0.002):
                    return

    counting, writer = threading.Event(), threading.Thread(target=count)
    writer.start()
    counting.wait()
    try:
        for attempt in range(25):
            in_database = capture(print, tmp_path / "home", folder := tmp_path / str(attempt), tmp_path / "backups")
            assert int((folder / "home/rooms/a/workroom/count").read_text()) - int(in_database) in (0, 1)
    finally:
        stop.set()
        writer.join()


def test_rooms_linked_to_another_place_are_followed_and_links_inside_them_are_not(tmp_path):
    (outside := tmp_path / "outside/workroom").mkdir(parents=True)
    (outside / "work").write_text("kept")
    (outside / "way-out").symlink_to(tmp_path)
    (tmp_path / "home/rooms").mkdir(parents=True)
    (tmp_path / "home/rooms/a").symlink_to(outside.parent)
    Database(tmp_path / "home/hearth.db").close()
    capture(print, tmp_path / "home", tmp_path / "captured", tmp_path / "backups")
    found = tmp_path / "captured/home/rooms/a"
    assert (found.is_symlink(), (found / "workroom/way-out").is_symlink()) == (False, True)
    assert json.loads((tmp_path / "captured/backup.json").read_text())["files"] == 1


@settings(max_examples=25)
@given(st.lists(st.none() | st.text() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False)))
def test_any_rows_come_back_the_same_and_no_id_is_used_again(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("rows")
    with closing(sqlite3.connect(":memory:")) as before:
        before.execute("CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, value)")
        before.executemany("INSERT INTO t (value) VALUES (?)", [[each] for each in [*values, "deleted"]])
        before.execute("DELETE FROM t WHERE id = ?", [len(values) + 1])
        write_schema(before, folder)
        for table in table_names(before):
            (folder / f"{table}.jsonl").write_bytes(b"".join(line for _, line in rows_of(before, table)))
    load(folder, folder / "db")
    with closing(sqlite3.connect(folder / "db")) as after:
        assert [value for (value,) in after.execute("SELECT value FROM t")] == values
        assert after.execute("INSERT INTO t (value) VALUES (0)").lastrowid == len(values) + 2
