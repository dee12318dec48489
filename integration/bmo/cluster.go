package bmo

import (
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

type object = map[string]any

const HostKind = "BareMetalHost"

// Cluster is etcd and kube-apiserver with the operator's CRDs. It has no garbage collector.
type Cluster struct {
	kubeconfig string
	kube       *Client
}

func StartCluster(t *testing.T, certificate Certificate) *Cluster {
	folder := t.TempDir()
	etcd, peer, port, token := "http://"+FreeAddress(t), "http://"+FreeAddress(t), freePort(t), rand.Text()
	NewProcess(t, "etcd").Start(t, nil, "etcd", "--data-dir", filepath.Join(folder, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	server := NewProcess(t, "kube-apiserver")
	server.Start(t, nil, "kube-apiserver", "--etcd-servers", etcd,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--tls-cert-file", certificate.File,
		"--tls-private-key-file", certificate.KeyFile,
		"--token-auth-file", WriteFile(t, filepath.Join(folder, "tokens"), token+",test,test,system:masters\n"),
		"--authorization-mode", "RBAC", "--service-account-issuer", "https://127.0.0.1",
		"--service-account-key-file", certificate.KeyFile, "--service-account-signing-key-file", certificate.KeyFile)

	c := &Cluster{
		kube: NewClient("https://127.0.0.1:"+port, certificate, http.Header{"Authorization": {"Bearer " + token}}),
	}
	c.kubeconfig = WriteFile(t, filepath.Join(folder, "kubeconfig"), Encode(t, object{
		"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": []object{
			{"name": "test", "cluster": object{"server": c.kube.URL, "certificate-authority": certificate.File}},
		},
		"users": []object{{"name": "test", "user": object{"token": token}}},
		"contexts": []object{
			{"name": "test", "context": object{"cluster": "test", "user": "test", "namespace": "default"}},
		},
	}))
	server.Await(t, func() error { return c.kube.Call(http.StatusOK, "GET", "/readyz", nil) })
	definitions, err := filepath.Glob(crdFile("*"))
	require.NoError(t, err)
	for _, file := range definitions {
		definition, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, c.kube.Send(http.StatusCreated, "POST",
			"/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "application/yaml", string(definition), nil))
	}
	server.Await(t, func() error {
		var served struct {
			Resources []struct{ SingularName string }
		}
		if err := c.kube.Call(http.StatusOK, "GET", metal3API, &served); err != nil {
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

func (c *Cluster) Create(t *testing.T, resources ...object) {
	t.Helper()
	for _, r := range resources {
		require.NoError(t, c.kube.Send(http.StatusCreated, "POST", collection(r["kind"].(string)), "application/json",
			Encode(t, r), nil))
	}
}

func (c *Cluster) Get(kind, name string, into any) error {
	return c.kube.Call(http.StatusOK, "GET", collection(kind)+"/"+name, into)
}

func (c *Cluster) Merge(kind, name, patch string) error {
	return c.kube.Send(http.StatusOK, "PATCH", collection(kind)+"/"+name, "application/merge-patch+json", patch, nil)
}

// SetStatus merges into the status of a resource, as its controller would.
func (c *Cluster) SetStatus(t *testing.T, kind, name string, status map[string]any) {
	t.Helper()
	require.NoError(t, c.Merge(kind, name+"/status", Encode(t, object{"status": status})))
}

// Remove does not wait for the resource's finalizers.
func (c *Cluster) Remove(t *testing.T, kind, name string) {
	t.Helper()
	require.NoError(t, c.kube.Call(http.StatusOK, "DELETE", collection(kind)+"/"+name, nil))
}

func Resource(kind, name string, spec map[string]any) map[string]any {
	return object{"apiVersion": "metal3.io/v1alpha1", "kind": kind, "metadata": object{"name": name}, "spec": spec}
}

func Secret(name string, data map[string]any) map[string]any {
	return object{"apiVersion": "v1", "kind": "Secret", "metadata": object{"name": name}, "stringData": data}
}

func Encode(t *testing.T, value any) string {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return string(encoded)
}
