package bmo

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"unironic/integration/await"
)

// Operator is baremetal-operator. Its fields take effect at the next Restart.
type Operator struct {
	*Process
	Environment, Flags []string
}

// NewOperator does not start it. The environment must name its Ironic.
func NewOperator(t *testing.T, cluster *Cluster, environment ...string) *Operator {
	return &Operator{
		Process: NewProcess(t, "operator"),
		Environment: slices.Concat(environment, []string{
			"KUBECONFIG=" + cluster.kubeconfig, "PROVISIONER_PLUGIN_DIR=" + filepath.Dir(operatorBinary),
			"BMO_CONCURRENCY=8",
		}),
		// Without the first three it listens on every interface.
		Flags: []string{
			"-webhook-port=0", "-metrics-addr=0", "-health-addr=0", "-kube-api-qps=200", "-kube-api-burst=200",
		},
	}
}

// Restart also makes it read the BIOS and firmware lists, which no annotation does.
func (o *Operator) Restart(t *testing.T) {
	o.Kill()
	before := len(o.Output(t))
	o.Start(t, o.Environment, operatorBinary, o.Flags...)
	o.Await(t, func() error {
		return await.Check(strings.Contains(o.Output(t)[before:], "Starting workers"), "the operator has not started")
	})
}

// CheckLog fails the test for an answer that the operator could not use, which shows nowhere else.
func (o *Operator) CheckLog(t *testing.T) {
	unusable := regexp.MustCompile(`Expected HTTP response code|cannot unmarshal|panic`)
	lostNode := regexp.MustCompile(`(Node [-0-9a-f]{36}|The node) could not be found`)
	for line := range strings.Lines(o.Output(t)) {
		if unusable.MatchString(line) && !lostNode.MatchString(line) {
			t.Errorf("the operator logged %.700s", line)
			return
		}
	}
}
