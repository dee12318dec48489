package integration

import (
	"crypto/md5" //nolint:gosec // Clients still give it.
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/pxe/oci/ocitest"
)

func siteWithRegistry(t *testing.T) (*site, *ocitest.Registry) {
	registry := ocitest.New(t, "")
	certificate, err := os.ReadFile(registry.CAFile)
	require.NoError(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	return newSite(t, dbtest.URL(t), sim.Config{RootCAs: trusted}, "--image-ca-file", registry.CAFile), registry
}

// movesTagInMidDeploy has one process begin a deploy, and today's binary end it after the tag has moved.
func movesTagInMidDeploy(t *testing.T, beginner build) {
	s, registry := siteWithRegistry(t)
	first := beginner.process(s.serve()).start()
	h := s.availableHost(sim.MachineConfig{})
	disk := []byte("the disk that was asked for")
	h.set(object{"/instance_info": object{
		"image_source": registry.Push("os:1", ocitest.Image{Data: disk, DiskType: "raw"}),
	}})
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.ask("active")
	h.awaitState("wait call-back")
	first.stop()

	registry.Push("os:1", ocitest.Image{Data: []byte("a later one"), DiskType: "qcow2"})
	s.serve().start()
	h.fault(sim.Faults{})
	h.power("rebooting")
	h.settle("active")
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(disk)), h.awaitRunning(sim.RunningDisk).Installed.ImageSHA256)
}

func TestAnOCITagIsReadOncePerDeploy(t *testing.T) {
	t.Parallel()
	movesTagInMidDeploy(t, today())
}

func TestAnOCIDeployOfAReleaseKeepsItsImage(t *testing.T) {
	t.Parallel()
	eachRelease(t, movesTagInMidDeploy)
}

func TestTheClientsChecksumOfAnOCIImageIsHonoured(t *testing.T) {
	t.Parallel()
	s, registry := siteWithRegistry(t)
	s.serve().start()
	h := s.availableHost(sim.MachineConfig{})
	disk, other := []byte("a disk"), []byte("another")
	image := registry.Push("os:1", ocitest.Image{Data: disk, DiskType: "raw"})
	sums := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%x\n", sha256.Sum256(other))
	}))
	t.Cleanup(sums.Close)
	deploy := func(checksum object, endsIn string) node {
		info := object{"image_source": image}
		maps.Copy(info, checksum)
		h.set(object{"/instance_info": info})
		return h.run("active", endsIn)
	}

	for _, wrong := range []object{
		{"image_checksum": fmt.Sprintf("%x", sha256.Sum256(other))},
		{"image_checksum": fmt.Sprintf("sha256:%X", sha256.Sum256(other))},
		{"image_os_hash_algo": "sha256", "image_os_hash_value": fmt.Sprintf("%x", sha256.Sum256(other))},
		{"image_checksum": sums.URL + "/SHA256SUM"},
	} {
		assert.Contains(t, deploy(wrong, "deploy failed").LastError, "checksum mismatch", wrong)
	}
	assert.Zero(t, h.Snapshot().BMCWrites)

	// The registry knows no other algorithm, so the agent checks it.
	deploy(object{"image_checksum": fmt.Sprintf("%x", md5.Sum(other))}, "deploy failed") //nolint:gosec // As above.
	assert.Equal(t, "checksum", h.problem())
	deploy(object{"image_os_hash_algo": "sha512", "image_os_hash_value": fmt.Sprintf("%x", sha512.Sum512(disk))}, "active")
}
