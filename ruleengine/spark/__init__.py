"""Rules and mining on Spark data frames."""

from importlib.util import find_spec

if not all(map(find_spec, ("pyspark", "pyarrow"))):
    raise ModuleNotFoundError(
        'this needs the spark extra: in the project\'s folder, run: pip install ".[spark]"', name="pyspark"
    )

from ruleengine.spark.deciding import run
from ruleengine.spark.mining import association_rules, frequent_itemsets

__all__ = ["association_rules", "frequent_itemsets", "run"]
