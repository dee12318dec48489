//go:build kubernetes

package integration

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

// cluster is etcd and kube-apiserver, with no controller and no kubelet.
type cluster struct{ home string }

func startCluster(t *testing.T) cluster {
	c := cluster{home: t.TempDir()}
	certificate, key := filepath.Join(c.home, "tls.crt"), filepath.Join(c.home, "tls.key")
	writeCertificate(t, certificate, key)
	accounts, err := c.try("", "openssl", "genrsa", "2048")
	require.NoError(t, err)
	accountKey := writeFile(t, string(accounts))
	etcd, peer, api, token := "http://"+freeAddress(t), "http://"+freeAddress(t), freeAddress(t), rand.Text()
	_, port, _ := net.SplitHostPort(api)
	c.start(t, "etcd", "--data-dir", filepath.Join(c.home, "etcd"), "--unsafe-no-fsync", "--listen-client-urls", etcd,
		"--advertise-client-urls", etcd, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
		"--initial-cluster", "default="+peer)
	log := c.start(t, "kube-apiserver", "--etcd-servers", etcd, "--bind-address", "127.0.0.1",
		"--advertise-address", "127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--tls-cert-file", certificate, "--tls-private-key-file", key,
		"--token-auth-file", writeFile(t, token+",test,test,system:masters\n"), "--authorization-mode", "RBAC",
		"--disable-admission-plugins", "ServiceAccount", "--service-account-issuer", "https://127.0.0.1",
		"--service-account-key-file", accountKey, "--service-account-signing-key-file", accountKey)
	c.kubectl(t, "config", "set-cluster", "test", "--server", "https://"+api, "--certificate-authority", certificate)
	c.kubectl(t, "config", "set-credentials", "test", "--token", token)
	c.kubectl(t, "config", "set-context", "test", "--cluster", "test", "--user", "test",
		"--namespace", operatorNamespace)
	c.kubectl(t, "config", "use-context", "test")
	await.Until(t, func() error {
		_, err := c.try("", "kubectl", "get", "--raw", "/readyz")
		said := log.String()
		return await.Check(err == nil, "%v\n%s", err, said[max(0, len(said)-2000):])
	})
	return c
}

// command has none of the user's environment, which could point it at a real cluster.
func (c cluster) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + c.home, "KUBECONFIG=" + filepath.Join(c.home, "kubeconfig"),
	}
	return command
}

func (c cluster) start(t *testing.T, program string, args ...string) *output {
	server, log := c.command(program, args...), &output{}
	server.Stdout, server.Stderr = log, log
	require.NoError(t, server.Start(), "see docs/testing.md")
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	return log
}

func (c cluster) try(input, program string, args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	command := c.command(program, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, &complaints)
	}
	return output, nil
}

func (c cluster) kubectl(t *testing.T, args ...string) []byte {
	t.Helper()
	output, err := c.try("", "kubectl", append(args, "--warnings-as-errors")...)
	require.NoError(t, err)
	return output
}

func (c cluster) get(t *testing.T, resource string, into any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(c.kubectl(t, "get", resource, "--output", "json"), into))
}

func (c cluster) secret(t *testing.T, name string) map[string][]byte {
	var secret struct{ Data map[string][]byte }
	c.get(t, "secret/"+name, &secret)
	return secret.Data
}
