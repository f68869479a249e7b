"""The four databases behind one face: `load` a Polars frame as a table, and get the `rows` of a query."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import contextmanager
from datetime import date
from datetime import time as time_of_day
from pathlib import Path

import duckdb
import polars as pl
import psycopg


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class DuckDB:
    dialect = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})

    def load(self, name, frame):
        self.connection.register(name, frame.to_arrow())

    def rows(self, query):
        cursor = self.connection.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()


class SQLite(DuckDB):
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def load(self, name, frame):
        def stored(cell):
            return (
                json.dumps(cell, default=str)
                if isinstance(cell, list)
                else str(cell)
                if isinstance(cell, date | time_of_day)
                else cell
            )

        self.connection.execute(f"DROP TABLE IF EXISTS {name}")
        self.connection.execute(f"CREATE TABLE {name} ({', '.join(map(quoted, frame.columns))})")
        marks = ", ".join("?" * frame.width)
        self.connection.executemany(
            f"INSERT INTO {name} VALUES ({marks})", [[*map(stored, row)] for row in frame.rows()]
        )


class Postgres(DuckDB):
    dialect = "postgres"

    def __init__(self, folder):
        self.connection = psycopg.connect(host=str(folder), user="tester", dbname="postgres", autocommit=True)

    def _type(self, dtype):
        if dtype in (pl.Datetime, pl.Time):
            return "time" if dtype == pl.Time else "timestamp"
        if dtype == pl.List:
            return f"{self._type(dtype.inner)}[]"
        return {
            pl.Int64: "bigint",
            pl.Float64: "float8",
            pl.Float32: "real",
            pl.Boolean: "boolean",
            pl.Date: "date",
        }.get(dtype, "text")

    def load(self, name, frame):
        columns = ", ".join(f"{quoted(column)} {self._type(dtype)}" for column, dtype in frame.schema.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} ({columns})")
        with self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)


class Spark:
    dialect = "spark"

    def __init__(self, session):
        self.session = session

    def load(self, name, frame):
        frame = frame.cast({pl.Time: pl.String})
        self.session.createDataFrame(frame.to_arrow()).coalesce(1).createOrReplaceTempView(name)

    def rows(self, query):
        result = self.session.sql(query)
        return result.columns, [tuple(row) for row in result.collect()]


def postgres_programs():
    found = [
        *Path("/usr/lib/postgresql").glob("*/bin/initdb"),
        *map(Path, filter(None, [shutil.which("initdb")])),
    ]
    return found[0].resolve().parent if found else None


@contextmanager
def postgres_server(programs):
    """A server of our own that listens only on a socket in a temporary folder. It refuses to run as root."""
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(folder, "nobody")
        quiet = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **user}
        options = ["-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run([programs / "initdb", *options], check=True, **quiet)
        options = ["-D", "data", "-k", folder, "-c", "listen_addresses=", "-c", "fsync=off", "-c", "jit=off"]
        with subprocess.Popen([programs / "postgres", *options], **quiet) as server:
            try:
                while subprocess.run([programs / "pg_isready", "-q", "-h", folder]).returncode:
                    assert server.poll() is None, "PostgreSQL did not start"
                    time.sleep(0.05)
                yield folder
            finally:
                server.send_signal(2)
