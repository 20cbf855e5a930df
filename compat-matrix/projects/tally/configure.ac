AC_INIT([tally], [1.0])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
LT_INIT
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_CHECK_FUNCS([tmpfile])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
