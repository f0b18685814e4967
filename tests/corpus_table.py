"""Params that a shipped plan admits: the op's defaults, with as few changes as its cases suggest."""


def admitted_params(kwb, plan):
    cases = kwb.result("show", plan, "--kind", "plan")["definition"].get("cases", [])
    for params in [{}, *({name: case[name]} for case in cases for name in case), *cases]:
        if kwb.call("plan", plan=plan, params=params)["result"]["valid"]:
            return params
    raise AssertionError(f"{plan} admits neither its op's defaults nor any of its cases")
