//go:build kubernetes

package integration

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

const (
	manifests         = "../deploy/kubernetes"
	operatorNamespace = "baremetal-operator-system"
)

type (
	podTemplate struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct {
			Containers []podContainer
			Volumes    []struct {
				Name   string
				Secret struct{ SecretName string }
			}
		}
	}
	podContainer struct {
		Args    []string
		EnvFrom []struct{ ConfigMapRef struct{ Name string } }
		Env     []struct {
			Name, Value string
			ValueFrom   struct{ SecretKeyRef struct{ Name, Key string } }
		}
		Ports []struct {
			Name          string
			ContainerPort int
		}
		VolumeMounts                                []struct{ Name, MountPath string }
		StartupProbe, LivenessProbe, ReadinessProbe struct {
			HTTPGet struct{ Path, Port, Scheme string }
		}
	}
)

func TestKubernetesManifests(t *testing.T) {
	c := startCluster(t)
	makeSecrets := func(addresses ...string) error {
		_, err := c.try("", manifests+"/make-secrets", addresses...)
		return err
	}
	require.ErrorContains(t, makeSecrets("192.0.2.10:6385"), "not an IP address or a host name")
	require.NoError(t, makeSecrets("127.0.0.1", "2001:db8::1", "ironic.example.com"))
	secrets := c.kubectl(t, "get", "secrets", "--output", "json")
	require.NoError(t, makeSecrets("192.0.2.10"))
	require.Equal(t, secrets, c.kubectl(t, "get", "secrets", "--output", "json"), "a second run replaces nothing")
	c.kubectl(t, "label", "namespace", operatorNamespace, "pod-security.kubernetes.io/enforce=restricted")
	c.kubectl(t, "create", "secret", "generic", "unironic-database", "--from-literal", "url="+dbtest.URL(t))

	for form, workload := range map[string]string{
		"single": "statefulset/unironic", "replicated": "deployment/unironic",
	} {
		t.Run(form, func(t *testing.T) {
			assert.NotContains(t, c.apply(t, stoppedForm(t, form), workload).Spec.Containers[0].Args, "serve")
			template := c.apply(t, manifests+"/"+form, workload)
			c.deployThrough(t, template)
			c.kubectl(t, "delete", "--kustomize", manifests+"/"+form)
		})
	}
}

// stoppedForm is a copy of a form with its line for the component "stopped" switched on.
func stoppedForm(t *testing.T, form string) string {
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(manifests)))
	file := filepath.Join(copied, form, "kustomization.yaml")
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t,
		os.WriteFile(file, []byte(strings.Replace(string(content), "# - ../stopped", "- ../stopped", 1)), 0o600))
	return filepath.Dir(file)
}

// apply also offers the server the pod that a controller would make, since only a pod is fully checked.
func (c cluster) apply(t *testing.T, folder, workload string) podTemplate {
	c.kubectl(t, "apply", "--validate=strict", "--kustomize", folder)
	var stored struct {
		Spec struct {
			Template             json.RawMessage
			VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
		}
	}
	c.get(t, workload, &stored)
	var template podTemplate
	var whole struct{ Spec object }
	require.NoError(t, json.Unmarshal(stored.Spec.Template, &template))
	require.NoError(t, json.Unmarshal(stored.Spec.Template, &whole))
	volumes, _ := whole.Spec["volumes"].([]any)
	for _, claim := range stored.Spec.VolumeClaimTemplates {
		volumes = append(volumes,
			object{"name": claim.Metadata.Name, "persistentVolumeClaim": object{"claimName": claim.Metadata.Name}})
	}
	whole.Spec["volumes"] = volumes
	pod, err := json.Marshal(object{
		"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "unironic-0"}, "spec": whole.Spec,
	})
	require.NoError(t, err)
	_, err = c.try(string(pod), "kubectl", "create", "--dry-run=server", "--warnings-as-errors", "--filename", "-")
	require.NoError(t, err)
	return template
}

// environment does a kubelet's part: it gathers the pod's variables, and writes its volumes into a folder.
func (c cluster) environment(t *testing.T, template podTemplate) map[string]string {
	container, root := template.Spec.Containers[0], t.TempDir()
	var settings struct{ Data map[string]string }
	c.get(t, "configmap/"+container.EnvFrom[0].ConfigMapRef.Name, &settings)
	variables := settings.Data
	for _, variable := range container.Env {
		variables[variable.Name] = variable.Value
		if from := variable.ValueFrom.SecretKeyRef; from.Name != "" {
			variables[variable.Name] = string(c.secret(t, from.Name)[from.Key])
		} else if strings.HasPrefix(variable.Value, "/") {
			variables[variable.Name] = root + variable.Value
		}
	}
	for _, mount := range container.VolumeMounts {
		require.NoError(t, os.MkdirAll(root+mount.MountPath, 0o755))
		for _, volume := range template.Spec.Volumes {
			if volume.Name == mount.Name && volume.Secret.SecretName != "" {
				for name, content := range c.secret(t, volume.Secret.SecretName) {
					require.NoError(t, os.WriteFile(filepath.Join(root, mount.MountPath, name), content, 0o440))
				}
			}
		}
	}
	return variables
}

// deployThrough runs the binary as the pod would, but on loopback, and calls it with the Secrets
// that baremetal-operator mounts.
func (c cluster) deployThrough(t *testing.T, template podTemplate) {
	container, variables := template.Spec.Containers[0], c.environment(t, template)
	var service struct {
		Spec struct {
			Selector map[string]string
			Ports    []struct {
				Port       int
				TargetPort string
			}
		}
	}
	c.get(t, "service/ironic", &service)
	assert.Equal(t, template.Metadata.Labels, service.Spec.Selector)
	reaches := map[int]string{}
	for _, port := range service.Spec.Ports {
		for _, own := range container.Ports {
			if own.Name == port.TargetPort {
				reaches[port.Port] = fmt.Sprint(":", own.ContainerPort)
			}
		}
	}
	assert.Equal(t,
		map[int]string{6385: variables["UNIRONIC_LISTEN"], 6180: variables["UNIRONIC_BOOT_LISTEN"]}, reaches)

	s := newSite(t, "", sim.Config{})
	s.url = "https://" + s.apiAddress
	serve := newProcess(t, append(container.Args, "--listen", s.apiAddress, "--boot-listen", s.bootAddress,
		"--api-url", s.url, "--boot-url", "http://"+s.bootAddress,
		"--deploy-kernel", s.images.Kernel.URL, "--deploy-ramdisk", s.images.Ramdisk.URL,
		"--bootloader", s.images.Bootloader.URL)...)
	serve.prepare = func(command *exec.Cmd) {
		for name, value := range variables {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	serve.start()

	authority := x509.NewCertPool()
	require.True(t, authority.AppendCertsFromPEM(c.secret(t, "ironic-cacert")["tls.crt"]))
	s.http.Transport = &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: authority, ServerName: "ironic." + operatorNamespace + ".svc"},
	}
	for _, probe := range []struct{ Path, Port, Scheme string }{
		container.StartupProbe.HTTPGet, container.LivenessProbe.HTTPGet, container.ReadinessProbe.HTTPGet,
	} {
		assert.Equal(t, "HTTPS api", probe.Scheme+" "+probe.Port)
		s.expect(200, "GET", probe.Path, nil)
	}
	s.expect(401, "GET", "/v1/drivers", nil)
	credentials := c.secret(t, "ironic-credentials")
	s.user, s.password = string(credentials["username"]), string(credentials["password"])
	s.activeHost(sim.MachineConfig{})
}
