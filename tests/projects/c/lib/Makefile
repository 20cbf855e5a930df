libparts.a: left.o right.o
	$(AR) rcs $@ $^
