# Suites and test lists are read and written with libcsv.

LIBRARIES += -lcsv
