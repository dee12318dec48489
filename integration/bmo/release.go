package bmo

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var operatorBinary, crdFolder = os.Getenv("BMO_BIN"), os.Getenv("BMO_CRDS")

// CheckPrerequisites names the first program or folder that is missing.
func CheckPrerequisites() error {
	if _, err := exec.LookPath(operatorBinary); err != nil {
		return fmt.Errorf("BMO_BIN must be the absolute path of a baremetal-operator binary: %w", err)
	}
	if _, err := os.Stat(crdFile("baremetalhosts")); err != nil {
		return fmt.Errorf("BMO_CRDS must be the absolute path of that operator's CRD folder: %w", err)
	}
	for _, program := range []string{"etcd", "kube-apiserver"} {
		if _, err := exec.LookPath(program); err != nil {
			return err
		}
	}
	return nil
}

func crdFile(plural string) string { return filepath.Join(crdFolder, "metal3.io_"+plural+".yaml") }

// HasCRD reports whether this release of the operator has a resource, with the fields given.
func HasCRD(plural string, fields ...string) bool {
	definition, err := os.ReadFile(crdFile(plural))
	for _, field := range fields {
		if !bytes.Contains(definition, []byte(" "+field+":\n")) {
			return false
		}
	}
	return err == nil
}

func NeedCRD(t *testing.T, plural string, fields ...string) {
	t.Helper()
	if !HasCRD(plural, fields...) {
		t.Skipf("this operator's CRDs have no %s", strings.Join(append([]string{plural}, fields...), " with "))
	}
}
