"""Params that a shipped plan admits."""


def first_valid(kwb, plan, choices):
    for params in choices:
        if kwb.call("plan", plan=plan, params=params, target="h100")["result"]["valid"]:
            return params
    raise AssertionError(f"{plan} admits none of {choices}")


def definition(kwb, name, kind):
    return kwb.result("show", name, "--kind", kind)["definition"]


def usual_params(kwb, plan):
    """The op's defaults, or else those with one param taken from the plan's cases."""
    cases = definition(kwb, plan, "plan").get("cases", [])
    return first_valid(kwb, plan, [{}, *({key: case[key]} for case in cases for key in case)])


def small_params(kwb, plan):
    """The first of the op's or the plan's cases that it admits as it stands."""
    own = definition(kwb, plan, "plan")
    cases = definition(kwb, own["op"], "op").get("cases", []) + own.get("cases", [])
    valid = (c for c in cases if kwb.call("plan", plan=plan, params=c)["result"]["valid"])
    return next(valid, None) or usual_params(kwb, plan)
