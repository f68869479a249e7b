import pytest

from tests.export import databases, kie_server


@pytest.fixture(scope="session")
def postgres():
    programs = databases.postgres_programs()
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    with databases.postgres_server(programs) as folder:
        database = databases.Postgres(folder)
        yield database
        database.connection.close()


@pytest.fixture(scope="session")
def kie():
    program = kie_server.program()
    if program is None:
        pytest.skip("the npm package @kie-tools/jitexecutor-native is not in NODE_PATH")
    with kie_server.running(program) as server:
        yield server


@pytest.fixture(scope="session")
def spark():
    from tests.spark.session import shared_session

    return databases.Spark(shared_session())


def _opened(request):
    embedded = {"duckdb": databases.DuckDB, "sqlite": databases.SQLite}
    return embedded[request.param]() if request.param in embedded else request.getfixturevalue(request.param)


QUICK = ["duckdb", "sqlite", pytest.param("postgres", marks=pytest.mark.xdist_group("postgres"))]


@pytest.fixture(
    scope="session", params=[*QUICK, pytest.param("spark", marks=pytest.mark.xdist_group("spark"))]
)
def database(request):
    return _opened(request)


@pytest.fixture(scope="session", params=QUICK)
def quick_database(request):
    """Spark takes about a second for each query, so the tests with many leave it out."""
    return _opened(request)
