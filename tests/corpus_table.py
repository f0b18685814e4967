"""Params that a shipped plan admits."""


def first_valid(kwb, plan, choices):
    for params in choices:
        reply = kwb.call("plan", plan=plan, params=params, target="h100")
        if reply["ok"] and reply["result"]["valid"]:
            return params
    raise AssertionError(f"{plan} admits none of {choices}")


def definition(kwb, name, kind):
    return kwb.result("show", name, "--kind", kind)["definition"]


def near_defaults(own):
    """The op's defaults, and then those with one param taken from the plan's cases."""
    return [{}, *({key: case[key]} for case in own.get("cases", []) for key in case)]


def usual_params(kwb, plan):
    return first_valid(kwb, plan, near_defaults(definition(kwb, plan, "plan")))


def aligned(case):
    """The case with its sizes rounded up, for plans that take only whole tiles."""
    sizes = {key: value for key, value in case.items() if isinstance(value, int) and value > 8}
    return {**case, **{key: -(-value // 128) * 128 for key, value in sizes.items()}}


def small_params(kwb, plan):
    own = definition(kwb, plan, "plan")
    cases = definition(kwb, own["op"], "op").get("cases", []) + own.get("cases", [])
    return first_valid(kwb, plan, [*cases, *map(aligned, cases), *near_defaults(own)])
