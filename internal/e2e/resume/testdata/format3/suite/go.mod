module reprobe-suite

go 1.21
