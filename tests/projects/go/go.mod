module example.org/fanout

go 1.19
