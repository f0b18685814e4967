"""Params that a shipped plan admits: the op's defaults if it can, else one of its own cases."""


def admitted_params(kwb, plan):
    cases = kwb.result("show", plan, "--kind", "plan")["definition"].get("cases", [])
    for params in [{}, *cases]:
        if kwb.call("plan", plan=plan, params=params)["result"]["valid"]:
            return params
    raise AssertionError(f"{plan} admits neither its op's defaults nor any of its cases")
