package cliflag

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// ReadEnvironment fills the flags that the command line left out.
func ReadEnvironment(flags *pflag.FlagSet) error {
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return ReadVariables(flags, names...)
}

// ReadVariables is ReadEnvironment for the named flags only.
func ReadVariables(flags *pflag.FlagSet, names ...string) error {
	var failures []error
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(Variable(name))); value != "" && !flags.Changed(name) {
			if err := flags.Set(name, value); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", Variable(name), err))
			}
		}
	}
	return errors.Join(failures...)
}

// Variable returns the name of a flag's environment variable.
func Variable(flag string) string {
	return "UNIRONIC_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}
