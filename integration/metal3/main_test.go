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
)

const binary = "../../bin/unironic"

var operatorBinary, crdFolder = os.Getenv("BMO_BIN"), os.Getenv("BMO_CRDS")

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
	if _, err := exec.LookPath(operatorBinary); err != nil {
		return fmt.Errorf("BMO_BIN must be the absolute path of a baremetal-operator binary: %w", err)
	}
	if _, err := os.Stat(crdFile("baremetalhosts")); err != nil {
		return fmt.Errorf("BMO_CRDS must be the absolute path of that operator's CRD folder: %w", err)
	}
	for _, program := range []string{binary, "etcd", "kube-apiserver"} {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	return nil
}
