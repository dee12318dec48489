//go:build metal3

package metal3

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

// cluster is etcd and kube-apiserver with the operator's CRDs. It has no garbage collector.
type cluster struct {
	kubeconfig string
	kube       *client
}

func startCluster(t *testing.T, certificate certificate) *cluster {
	folder := t.TempDir()
	etcd, peer, port, token := "http://"+freeAddress(t), "http://"+freeAddress(t), freePort(t), rand.Text()
	newProcess(t, "etcd").start(t, nil, "etcd", "--data-dir", filepath.Join(folder, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	server := newProcess(t, "kube-apiserver")
	server.start(t, nil, "kube-apiserver", "--etcd-servers", etcd,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--tls-cert-file", certificate.file,
		"--tls-private-key-file", certificate.keyFile,
		"--token-auth-file", writeFile(t, filepath.Join(folder, "tokens"), token+",test,test,system:masters\n"),
		"--authorization-mode", "RBAC", "--service-account-issuer", "https://127.0.0.1",
		"--service-account-key-file", certificate.keyFile, "--service-account-signing-key-file", certificate.keyFile)

	c := &cluster{
		kube: newClient("https://127.0.0.1:"+port, certificate, http.Header{"Authorization": {"Bearer " + token}}),
	}
	c.kubeconfig = writeFile(t, filepath.Join(folder, "kubeconfig"), encode(t, object{
		"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": []object{
			{"name": "test", "cluster": object{"server": c.kube.url, "certificate-authority": certificate.file}},
		},
		"users": []object{{"name": "test", "user": object{"token": token}}},
		"contexts": []object{
			{"name": "test", "context": object{"cluster": "test", "user": "test", "namespace": "default"}},
		},
	}))
	server.await(t, func() error { return c.kube.call(http.StatusOK, "GET", "/readyz", nil) })
	definitions, err := filepath.Glob(crdFile("*"))
	require.NoError(t, err)
	for _, file := range definitions {
		definition, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, c.kube.send(http.StatusCreated, "POST",
			"/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "application/yaml", string(definition), nil))
	}
	server.await(t, func() error {
		var served struct {
			Resources []struct{ SingularName string }
		}
		if err := c.kube.call(http.StatusOK, "GET", metal3API, &served); err != nil {
			return err
		}
		kinds := slices.DeleteFunc(served.Resources,
			func(r struct{ SingularName string }) bool { return r.SingularName == "" })
		return await.Check(len(kinds) == len(definitions), "of %d CRDs, only %v are served", len(definitions), kinds)
	})
	return c
}

const metal3API = "/apis/metal3.io/v1alpha1"

// collection is the path of a kind's resources in the namespace default.
func collection(kind string) string {
	if kind == "Secret" {
		return "/api/v1/namespaces/default/secrets"
	}
	plural := strings.Replace(strings.TrimSuffix(strings.ToLower(kind), "s"), "policy", "policie", 1) + "s"
	return metal3API + "/namespaces/default/" + plural
}

func (c *cluster) create(t *testing.T, resources ...object) {
	t.Helper()
	for _, r := range resources {
		require.NoError(t, c.kube.send(http.StatusCreated, "POST", collection(r["kind"].(string)), "application/json",
			encode(t, r), nil))
	}
}

func (c *cluster) get(kind, name string, into any) error {
	return c.kube.call(http.StatusOK, "GET", collection(kind)+"/"+name, into)
}

func (c *cluster) merge(kind, name, patch string) error {
	return c.kube.send(http.StatusOK, "PATCH", collection(kind)+"/"+name, "application/merge-patch+json", patch, nil)
}

// remove does not wait for the resource's finalizers.
func (c *cluster) remove(t *testing.T, kind, name string) {
	t.Helper()
	require.NoError(t, c.kube.call(http.StatusOK, "DELETE", collection(kind)+"/"+name, nil))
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
