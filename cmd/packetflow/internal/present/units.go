package present

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Duration is a length of time in at most two units.
func Duration(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Truncate(100*time.Millisecond).Seconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// Millis is Duration for a count of milliseconds.
func Millis(ms int64) string { return Duration(time.Duration(ms) * time.Millisecond) }

// Elapsed is how long something took or has taken. It is empty before the start.
func Elapsed(start, end, now time.Time) string {
	switch {
	case start.IsZero():
		return ""
	case end.IsZero():
		// Whole seconds, since fractions that change on every frame only flicker.
		if d := now.Sub(start); d < 10*time.Second {
			return fmt.Sprintf("%ds", max(d, 0)/time.Second)
		}
		end = now
	}
	return Duration(end.Sub(start))
}

// Ago says roughly how long before now something happened.
func Ago(then, now time.Time) string {
	const day = 24 * time.Hour
	switch d := now.Sub(then); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%dh ago", d/time.Hour)
	case d < 30*day:
		return fmt.Sprintf("%dd ago", d/day)
	}
	return then.Local().Format(time.DateOnly)
}

// Tokens is a count of tokens, rounded once it is long: 950, 12.3k, 1.2M.
func Tokens(n int64) string {
	short := func(unit float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/unit), ".0") }
	switch {
	case n < 1000:
		return strconv.FormatInt(n, 10)
	case n < 999_950:
		return short(1e3) + "k"
	}
	return short(1e6) + "M"
}

// Count is a number with its noun, as in "1 job" and "2 branches".
func Count[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Commit is a commit's short name.
func Commit(hash string) string { return Line(hash[:min(len(hash), 10)]) }

// Bytes is a size on disk.
func Bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }
