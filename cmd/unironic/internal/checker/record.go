package checker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"unironic/cmd/unironic/internal/atomicfile"
	"unironic/cmd/unironic/internal/person"
	"unironic/drivers/probe"
)

// progressEvery is how many resources get a line of progress where no terminal shows a running count.
const progressEvery = 250

// validateRecord finds out at once what would otherwise fail after minutes of reading.
func validateRecord(file string, target probe.Target) error {
	if file == "" || file == "-" {
		return errors.New("--record: give the name of a file; standard output has the report")
	}
	if target.Protocol == probe.IPMI {
		return fmt.Errorf("--record: %w", probe.ErrNoTree)
	}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--record: %s is not a plain file", file)
	}
	trial, err := os.CreateTemp(filepath.Dir(file), ".record-*")
	if err != nil {
		return fmt.Errorf("--record: no file can be made in %s: %w", filepath.Dir(file), errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// record saves the BMC's tree. If that fails, the file stays as it was.
func record(ctx context.Context, bmc *probe.BMC, file string, user *person.Person) error {
	told := 0
	tree, err := bmc.Tree(ctx, func(read, waiting int) {
		progress := fmt.Sprintf("recording: %d resources read, %d to go", read, waiting)
		if user.Status(progress); !user.Watches() && read >= told+progressEvery {
			told = read
			user.Tell(progress)
		}
	})
	if err == nil {
		err = atomicfile.Replace(file, func(to io.Writer) error {
			encoder := json.NewEncoder(to)
			encoder.SetIndent("", " ")
			encoder.SetEscapeHTML(false)
			return encoder.Encode(tree.Bodies)
		})
	}
	if err != nil {
		return fmt.Errorf("nothing is recorded: %w", err)
	}
	user.Tell(fmt.Sprintf("Recorded %d resources in %s.", len(tree.Bodies), file))
	user.Tell(tree.LeftOut...)
	user.Tell("Credentials, addresses and serial numbers are replaced. Look for names of your own before you publish it.")
	return nil
}
