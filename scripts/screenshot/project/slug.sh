# slug makes a title fit for a URL.
slug() { printf '%s\n' "$1" | tr ' ' '-'; }
