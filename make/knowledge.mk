# Front matter is read and written with libyaml.

LIBRARIES += -lyaml
