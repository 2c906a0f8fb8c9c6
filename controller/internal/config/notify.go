package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
)

// Notify is where notices of runs go. The URL is a secret: no message may repeat it.
type Notify struct {
	URL string `toml:"url" json:"url,omitzero"`
	// Format is FormatText, or else JSON.
	Format  string   `toml:"format" json:"format,omitzero"`
	Command []string `toml:"command" json:"command,omitzero"`
}

// FormatText sends a notice's one line alone.
const FormatText = "text"

func (n Notify) check() error {
	formats := []string{"json", FormatText}
	switch address, err := url.Parse(n.URL); {
	case n.URL != "" && (err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https")):
		return errors.New(`url must be an http or https address, such as "https://ntfy.sh/TOPIC"`)
	case n.Format != "" && !slices.Contains(formats, n.Format):
		return fmt.Errorf("unknown format %q: %s", n.Format, Suggest(n.Format, formats))
	case n.Command != nil && (len(n.Command) == 0 || n.Command[0] == ""):
		return errors.New(`command must name a program, as in ["notify-send", "packetflow"]`)
	}
	return nil
}
