//go:build metal3

package metal3

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// cluster is etcd and kube-apiserver with the operator's CRDs. It has no garbage collector.
type cluster struct {
	folder, kubeconfig string
}

func startCluster(t *testing.T, certificate certificate) *cluster {
	c := &cluster{folder: t.TempDir()}
	etcd, peer, port, token := "http://"+freeAddress(t), "http://"+freeAddress(t), freePort(t), rand.Text()
	newProcess(t, "etcd").start(t, nil, "etcd", "--data-dir", filepath.Join(c.folder, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	server := newProcess(t, "kube-apiserver")
	server.start(t, nil, "kube-apiserver", "--etcd-servers", etcd,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--tls-cert-file", certificate.file, "--tls-private-key-file", certificate.keyFile,
		"--token-auth-file", writeFile(t, filepath.Join(c.folder, "tokens"), token+",test,test,system:masters\n"),
		"--authorization-mode", "RBAC", "--service-account-issuer", "https://127.0.0.1",
		"--service-account-key-file", certificate.keyFile, "--service-account-signing-key-file", certificate.keyFile)

	c.kubeconfig = writeFile(t, filepath.Join(c.folder, "kubeconfig"), encode(t, object{
		"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": []object{{"name": "test", "cluster": object{"server": "https://127.0.0.1:" + port, "certificate-authority": certificate.file}}},
		"users":    []object{{"name": "test", "user": object{"token": token}}},
		"contexts": []object{{"name": "test", "context": object{"cluster": "test", "user": "test", "namespace": "default"}}},
	}))
	server.await(t, func() error {
		_, err := c.try("", "get", "--raw", "/readyz")
		return err
	})
	c.kubectl(t, "create", "--validate=false", "-f", crdFolder)
	server.await(t, func() error {
		_, err := c.try("", "wait", "--for", "condition=Established", "--all", "customresourcedefinitions")
		return err
	})
	return c
}

func (c *cluster) command(args ...string) *exec.Cmd {
	return exec.Command("kubectl", append([]string{"--kubeconfig", c.kubeconfig, "--cache-dir", filepath.Join(c.folder, "cache")}, args...)...)
}

func (c *cluster) try(input string, args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	command := c.command(append(args, "--request-timeout", "1m")...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &complaints)
	}
	return output, nil
}

func (c *cluster) kubectl(t *testing.T, args ...string) {
	t.Helper()
	_, err := c.try("", args...)
	require.NoError(t, err)
}

func (c *cluster) create(t *testing.T, resources ...object) {
	t.Helper()
	_, err := c.try(encode(t, object{"apiVersion": "v1", "kind": "List", "items": resources}), "create", "--validate=false", "-f", "-")
	require.NoError(t, err)
}

func (c *cluster) get(kind, name string, into any) error {
	output, err := c.try("", "get", kind, name, "-o", "json")
	if err != nil {
		return err
	}
	return json.Unmarshal(output, into)
}

func resource(kind, name string, spec object) object {
	return object{"apiVersion": "metal3.io/v1alpha1", "kind": kind, "metadata": object{"name": name}, "spec": spec}
}

func secret(name string, data object) object {
	return object{"apiVersion": "v1", "kind": "Secret", "metadata": object{"name": name}, "stringData": data}
}

func encode(t *testing.T, value any) string {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return string(encoded)
}

func crdFile(plural string) string { return filepath.Join(crdFolder, "metal3.io_"+plural+".yaml") }

// hasCRD reports whether this release of the operator has a resource, with the fields given.
func hasCRD(plural string, fields ...string) bool {
	definition, err := os.ReadFile(crdFile(plural))
	for _, field := range fields {
		if !bytes.Contains(definition, []byte(" "+field+":\n")) {
			return false
		}
	}
	return err == nil
}

func needCRD(t *testing.T, plural string, fields ...string) {
	t.Helper()
	if !hasCRD(plural, fields...) {
		t.Skipf("this operator's CRDs have no %s", strings.Join(append([]string{plural}, fields...), " with "))
	}
}
