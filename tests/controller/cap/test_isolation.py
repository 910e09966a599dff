from phantompuck.controller.cap.atms import Atms
from phantompuck.controller.cap.clauses import parse
from phantompuck.controller.cap.history import History, Trial
from phantompuck.controller.cap.isolation import FaultModel, backtrace, isolate

KITCHEN = Atms(
    parse("""
        tea :- hot_water, leaves.
        hot_water :- kettle, power.
        hot_water_somehow :- hot_water.
        hot_water_somehow :- gas.
        light :- bulb, power.
    """),
    ["leaves", "kettle", "power", "gas", "bulb"],
)


def test_labels_say_what_falls_with_an_assumption():
    assert KITCHEN.labels["tea"] == [{"kettle", "power", "leaves"}]
    assert KITCHEN.holds_without("hot_water_somehow", ["power"])
    assert not KITCHEN.holds_without("hot_water_somehow", ["power", "gas"])


def test_a_common_cause_leads_the_rival_explanations():
    assert KITCHEN.explanations(["hot_water", "light"]) == [{"power"}, {"kettle", "bulb"}]


FAILS, UNTRIED, HOLDS = [6.0] * 5, [], [0.0] * 5


def ask(leaks=None, **errors):
    """The faults behind a failure of tea, and the experiments that are left."""
    histories = {}
    for concept, each in {"tea": FAILS, **errors}.items():
        histories[concept] = History()
        for time, error in enumerate(each):
            histories[concept] = histories[concept].record(Trial(time, error))
    failing = [concept for concept, history in histories.items() if history.evidence.weight]
    found = isolate(FaultModel(KITCHEN, leaks or {}), backtrace(KITCHEN, "tea", failing), histories)
    return [fault.assumption for fault in found.faults], list(found.experiments)


def test_experiments_lead_down_to_the_cause():
    assert ask(hot_water=UNTRIED, light=UNTRIED)[1][0] == "hot_water", "the light tells less"
    assert ask(hot_water=HOLDS, light=HOLDS) == (["leaves"], [])
    assert ask(hot_water=FAILS, light=UNTRIED)[1] == ["light"]
    assert ask(hot_water=FAILS, light=HOLDS) == (["kettle"], [])
    assert ask(hot_water=FAILS, light=FAILS) == (["power"], [])


def test_a_failure_with_no_common_cause_is_left_to_its_own_diagnosis():
    assert ask(hot_water=HOLDS, light=FAILS) == (["leaves"], [])


def test_a_failure_that_is_too_large_for_a_leak_has_a_cause_of_its_own():
    assert ask({"tea": 0.2}, hot_water=FAILS, light=HOLDS)[0] == ["kettle", "leaves"]
    assert ask({"tea": 0.2}, hot_water=[30.0] * 5, light=HOLDS)[0] == ["kettle"]
