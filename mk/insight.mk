# Every run writes a line of JSON to its sandbox's log. Linked in, jansson costs it no library to load.

JANSSON ?= -l:libjansson.a
LIBS += $(JANSSON)
