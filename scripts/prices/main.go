// Command prices refreshes packetflow's list of prices from models.dev, or from a
// saved copy of its api.json. Run it at the top of the repository.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const (
	listURL = "https://models.dev/api.json"
	maxList = 256 << 20
)

func main() {
	out := pflag.String("out", "controller/internal/prices/list.txt", "the `FILE` to write")
	source := pflag.String("source", "", "where a saved copy came from, in `WORDS` (default: its path)")
	date := pflag.String("date", "", "the `DAY` on which the copy was taken, as 2026-01-31 (default: today, or the file's time)")
	pflag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: go run ./scripts/prices [flags] [URL or FILE]\n", pflag.CommandLine.FlagUsages())
	}
	pflag.Parse()
	if pflag.NArg() > 1 {
		pflag.Usage()
		os.Exit(2)
	}
	from := cmp.Or(pflag.Arg(0), listURL)
	if err := refresh(from, *out, cmp.Or(*source, from), *date); err != nil {
		fmt.Fprintln(os.Stderr, "prices:", err)
		os.Exit(1)
	}
}

// refresh leaves out as it is, unless the whole list could be read.
func refresh(from, out, source, date string) error {
	data, taken, err := read(from)
	if err != nil {
		return err
	}
	if date != "" {
		taken, err = time.Parse(time.DateOnly, date)
		if err != nil {
			return errors.New("--date must be a day, such as 2026-01-31")
		}
	}
	rows, err := convert(data)
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	text := fmt.Sprintf(header, strings.Join(strings.Fields(source), " "), taken.UTC().Format(time.DateOnly)) + rows
	return os.WriteFile(out, []byte(text), 0o644)
}

func read(from string) (data []byte, taken time.Time, _ error) {
	if !strings.HasPrefix(from, "https://") && !strings.HasPrefix(from, "http://") {
		info, err := os.Stat(from)
		if err != nil {
			return nil, taken, err
		}
		data, err = os.ReadFile(from)
		return data, info.ModTime(), err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, from, nil)
	if err != nil {
		return nil, taken, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, taken, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, taken, fmt.Errorf("%s answered %s", from, resp.Status)
	}
	data, err = io.ReadAll(io.LimitReader(resp.Body, maxList))
	return data, time.Now(), err
}

const header = `# Written by go run ./scripts/prices. Do not edit.
# Source: %s
# Taken: %s
#
# The data is from models.dev (https://models.dev), under the MIT License.
#
# Copyright (c) 2025 models.dev
#
# Permission is hereby granted, free of charge, to any person obtaining a copy
# of this software and associated documentation files (the "Software"), to deal
# in the Software without restriction, including without limitation the rights
# to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
# copies of the Software, and to permit persons to whom the Software is
# furnished to do so, subject to the following conditions:
#
# The above copyright notice and this permission notice shall be included in all
# copies or substantial portions of the Software.
#
# THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
# IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
# FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
# AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
# LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
# OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
# SOFTWARE.
#
# The columns are the model, the input tokens above which the line applies, and
# dollars for a million tokens of input, output, cache reads and cache writes.
`
