# Fails if a file includes a header from a folder above its own. `order` lists the folders, highest first.

function folder(path) {
	return substr(path, 1, index(path, "/") - 1)
}

BEGIN {
	count = split(order, names)
	for (i = 1; i <= count; i++)
		depth[names[i]] = i
}

/^#[ \t]*include[ \t]*"/ && folder(FILENAME) in depth {
	split($0, parts, "\"")
	target = folder(parts[2])
	if (target == ".." || (target in depth && depth[target] < depth[folder(FILENAME)])) {
		printf "%s:%d: error: including %s points up the order: %s\n", FILENAME, FNR, parts[2], order
		failed = 1
	}
}

END {
	exit failed
}
