//go:build metal3

package metal3

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"unironic/db/dbtest"
)

// patience bounds every wait for a condition.
const patience = 3 * time.Minute

const binary = "../../bin/unironic"

var operatorBinary, crdFolder = os.Getenv("BMO_BIN"), os.Getenv("BMO_CRDS")

type object = map[string]any

func TestMain(m *testing.M) {
	if err := checkPrerequisites(); err != nil {
		fmt.Fprintf(os.Stderr, "%v; see docs/testing.md\n", err)
		os.Exit(1)
	}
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

// eventually waits until check has no complaint.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	giveUp := time.Now().Add(patience)
	for pause := 50 * time.Millisecond; ; pause = min(pause*2, time.Second) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(giveUp) {
			t.Fatalf("still after %s: %v", patience, err)
		}
		<-time.After(pause)
	}
}

// until is a check for eventually.
func until(holds bool, complaint string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(complaint, args...)
}
