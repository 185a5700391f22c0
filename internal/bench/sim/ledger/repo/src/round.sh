# cents MILLS: that sum in whole cents.
cents() {
	REPLY=$(($1 / 10))
}

# {{reprobe:source}}
