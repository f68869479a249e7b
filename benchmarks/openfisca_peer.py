"""The households' tax in OpenFisca. It runs in an interpreter of its own: `python openfisca_peer.py IN.npz OUT.npz`."""

import sys
import time

import numpy as np
from openfisca_core.entities import build_entity
from openfisca_core.periods import DateUnit
from openfisca_core.simulations import SimulationBuilder
from openfisca_core.taxbenefitsystems import TaxBenefitSystem
from openfisca_core.taxscales import MarginalRateTaxScale
from openfisca_core.variables import Variable

YEAR = "2025"
Person = build_entity("person", "persons", "", is_person=True)
Household = build_entity("household", "households", "", roles=[{"key": "member", "plural": "members"}])


def system_for(brackets):
    scale, system = MarginalRateTaxScale(), TaxBenefitSystem([Person, Household])
    for threshold, rate in brackets:
        scale.add_bracket(threshold, rate)

    def add(name, entity, formula=None):
        fields = {"value_type": float, "entity": entity, "definition_period": DateUnit.YEAR}
        system.add_variable(type(name, (Variable,), fields | ({"formula": formula} if formula else {})))

    def benefit(household, period):
        children = household.sum(household.members("age", period) < 18)
        return np.where(household("earned", period) < 40_000, 1200 * children, 0)

    add("age", Person)
    add("income", Person)
    add("due", Person, lambda person, period: scale.calc(person("income", period)))
    add("earned", Household, lambda household, period: household.sum(household.members("income", period)))
    add(
        "tax",
        Household,
        lambda household, period: np.round(household.sum(household.members("due", period)), 2),
    )
    add("benefit", Household, benefit)
    add(
        "net",
        Household,
        lambda each, period: each("earned", period) - each("tax", period) + each("benefit", period),
    )
    return system


def main(given_path, result_path):
    given = dict(np.load(given_path))
    system, spent = system_for(given["brackets"]), []
    for _ in range(3):
        start, builder = time.perf_counter(), SimulationBuilder()
        builder.create_entities(system)
        builder.declare_person_entity("person", np.arange(len(given["age"])))
        households = builder.declare_entity("household", given["households"])
        builder.join_with_persons(households, given["household"], np.zeros(len(given["age"]), int))
        simulation = builder.build(system)
        joined = time.perf_counter()
        for name in ("age", "income"):
            simulation.set_input(name, YEAR, given[name])
        net = simulation.calculate("net", YEAR)
        spent.append((time.perf_counter() - start, time.perf_counter() - joined))
    np.savez(result_path, net=net, spent=np.min(spent, axis=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
