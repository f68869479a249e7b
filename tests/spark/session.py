"""One local Spark for all the tests, on the loopback address and with no web page."""

import os
import sys
import tempfile
from functools import cache


def builder(master):
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.warehouse.dir": tempfile.gettempdir(),
        "spark.sql.shuffle.partitions": "2",
        "spark.log.level": "OFF",
    }
    return SparkSession.builder.master(master).config(map=settings)


@cache
def shared_session():
    # Queries here run once on a few rows, so compiling them or Spark itself would not pay.
    quick = {
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    }
    return builder("local[2]").config(map=quick).getOrCreate()
