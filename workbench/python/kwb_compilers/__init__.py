"""The helper process that compiles Triton, cuTile and the CuTe DSL, with one adapter for each.

    python kwb_compilers LANGUAGE [--version]

It speaks the packets of jit/language.h. Nothing here needs a GPU or imports kwb.
"""
