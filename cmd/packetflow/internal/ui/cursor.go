package ui

// Cursor is the chosen row of a list, and the part of the list that is in sight.
type Cursor struct {
	At        int
	top, page int
}

// Key moves the cursor in a list of n rows, and reports whether key is for that.
func (c *Cursor) Key(key string, n int) bool {
	by, ok := motion(key, c.page)
	c.At = max(min(c.At+by, n-1), 0)
	return ok
}

// Window gives the rows to draw, of n, so that the cursor is among them.
func (c *Cursor) Window(n, height int) (from, to int) {
	c.page = max(height, 1)
	c.At = max(min(c.At, n-1), 0)
	margin := min(2, (c.page-1)/2)
	c.top = min(max(c.top, c.At+margin-c.page+1), c.At-margin)
	c.top = max(min(c.top, n-c.page), 0)
	return c.top, min(c.top+c.page, n)
}

// far is a motion to either end.
const far = 1 << 30

// motion is how many rows a key moves by, in a window of page rows.
func motion(key string, page int) (by int, ok bool) {
	page = max(page-1, 1)
	by, ok = map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "ctrl+u": -(page + 1) / 2, "ctrl+d": (page + 1) / 2,
		"pgup": -page, "ctrl+b": -page, "pgdown": page, "ctrl+f": page, "space": page,
		"home": -far, "g": -far, "end": far, "G": far,
	}[key]
	return by, ok
}
