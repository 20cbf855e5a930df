lib_LTLIBRARIES = libtally.la
libtally_la_SOURCES = tally.c tally.h
check_PROGRAMS = check-tally
check_tally_SOURCES = check.c
check_tally_LDADD = libtally.la
TESTS = check-tally
