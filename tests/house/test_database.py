import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.runtime.migration import MigrationContext

import hearth.root  # noqa: F401 - declares every table
from hearth.house.database import Database, Table
from hearth.house.errors import Invalid
from hearth.models.spending import spent_in_all
from hearth.residents.roster import Roster


def test_the_migrations_give_the_declared_tables(tmp_path):
    with closing(Database(tmp_path / "db")) as database, database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []
        assert connection.exec_driver_sql("pragma synchronous").scalar() == 2


def test_a_database_from_a_newer_version_or_a_damaged_one_is_refused(tmp_path):
    Database(tmp_path / "newer").close()
    with closing(sqlite3.connect(tmp_path / "newer")) as connection, connection:
        connection.execute("update alembic_version set version_num = '999'")
    with pytest.raises(Invalid, match="newer Hearth"):
        Database(tmp_path / "newer")
    (tmp_path / "damaged").write_text("not a database " * 100)
    with pytest.raises(Invalid, match="is damaged"):
        Database(tmp_path / "damaged")


def test_a_home_of_the_first_shape_opens_with_its_record_and_its_spending(tmp_path):
    config, engine = Config(), sa.create_engine(f"sqlite:///{tmp_path}/db")
    config.set_main_option("script_location", "hearth.house:migrations")
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "1")
        columns = "id, name, folder, model_id, colour, arrived, features"
        connection.exec_driver_sql(
            f"INSERT INTO residents ({columns}) VALUES ('r', 'A', 'a', 'm', 'moss', '2026-01-01', '[]')"
        )
        columns = "time, resident_id, purpose, model, input_tokens, output_tokens, estimated, finished, cut_short"
        connection.exec_driver_sql(
            f"INSERT INTO calls ({columns}) VALUES ('2026-01-02 10:00:00', 'r', 'turn', 'm', 5, 2, 0, 1, 0)"
        )
    engine.dispose()
    with closing(Database(tmp_path / "db")) as database:
        (resident,), spent = Roster(database, None).all(), spent_in_all(database, resident_id="r")
    assert (resident.name, resident.tools, spent.tokens, spent.cost) == ("A", {}, 7, None)
