package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// variableFlag adds a flag that may be repeated. Its values are not split at commas, and
// are checked by the controller, since a flag's own error would repeat them.
func variableFlag(cmd *cobra.Command, name, usage string, given *[]string) {
	cmd.Flags().StringArrayVar(given, name, nil, usage)
	completeFlag(cmd, name, completeVariables)
}

func secretFlag(cmd *cobra.Command, names *[]string) {
	variableFlag(cmd, "secret", "give jobs this shell's variable `NAME`, which is stored nowhere and masked in output", names)
}

// completeVariables offers the names of this shell's variables.
func completeVariables(_ *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
