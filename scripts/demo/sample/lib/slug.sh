# slug prints its argument as lower-case words joined by dashes.
slug() {
	printf '%s\n' "$1" |
		tr ' ' '-'
}
