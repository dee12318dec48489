//go:build metal3

package metal3

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"unironic/db/dbtest"
	"unironic/integration/await"
	"unironic/integration/bmo"
)

const binary = "../../bin/unironic"

type object = map[string]any

func TestMain(m *testing.M) {
	if err := checkPrerequisites(); err != nil {
		fmt.Fprintf(os.Stderr, "%v; see docs/testing.md\n", err)
		os.Exit(1)
	}
	await.StallLimit = 3 * time.Minute
	os.Exit(dbtest.Main(m))
}

func checkPrerequisites() error {
	if _, err := exec.LookPath(binary); err != nil {
		return err
	}
	return bmo.CheckPrerequisites()
}
