//go:build sushy && metal3

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/integration/await"
	"unironic/integration/bmo"
)

const hostName = "guest"

// TestOperatorProvisionsAGuest simulates nothing, and changes only what a user would: the BareMetalHost. It boots the
// agent twice, once for inspection, cleaning and the deploy, and once to deprovision.
func TestOperatorProvisionsAGuest(t *testing.T) {
	const hostname = "provisioned-by-the-operator"
	lab := newOperatorLab(t)
	guest := lab.guest

	lab.Create(t, bmo.Secret("bmc", object{"username": bmcUser, "password": bmcPassword}),
		bmo.Resource(bmo.HostKind, hostName, object{
			"online": true, "bootMACAddress": guestMAC, "rootDeviceHints": object{"deviceName": "/dev/vda"},
			"bmc": object{"address": "redfish-virtualmedia+" + sushyURL + sushySystem, "credentialsName": "bmc"},
		}))
	found := lab.awaitState(t, "available").Status.Hardware
	require.NotNil(t, found)
	require.Len(t, found.Storage, 1)
	require.NotEmpty(t, found.NICs)
	assert.Equal(t, []any{"x86_64", int64(5 << 30), guestMAC},
		[]any{found.CPU.Arch, found.Storage[0].SizeBytes, found.NICs[0].MAC})
	lab.note("the host shows %d %s CPU, %d MiB, a disk of %d GiB and the card %s",
		found.CPU.Count, found.CPU.Arch, found.RAMMebibytes, found.Storage[0].SizeBytes>>30, found.NICs[0].MAC)

	image, err := os.ReadFile(built(t, ".cache/e2e/disk.qcow2"))
	require.NoError(t, err)
	lab.Create(t, bmo.Secret("meta-data", object{"metaData": "hostname: " + hostname}))
	lab.patch(t, object{"metaData": object{"name": "meta-data"}, "image": object{
		"url": imagesURL + "/disk.qcow2", "format": "qcow2",
		"checksumType": "sha256", "checksum": fmt.Sprintf("%x", sha256.Sum256(image)),
	}})
	lab.awaitState(t, "provisioned")
	printed := guest.serial.awaitReport(t, "deployed hostname=")
	require.Equal(t, hostname, printed)
	lab.note("the written image booted, and printed the host name from its config drive: %s", printed)
	assert.False(t, guest.hasCD(t), "the agent's ISO is still inserted")
	assert.Equal(t, 2, guest.powerOns(), "the agent's boot and the image's")
	offsets := append([]int64{0}, partitionOffsets(t, guest.disk)...)
	onDisk := signatures(t, guest.disk, offsets)
	require.Equal(t, []string{"gpt", "vfat", "iso9660"}, onDisk)
	lab.note("the disk holds %s", strings.Join(onDisk, ", "))

	lab.patch(t, object{"image": nil})
	lab.awaitState(t, "available")
	require.Empty(t, signatures(t, guest.disk, offsets), "deprovisioning wipes the disk")
	lab.note("the disk holds none of them")

	lab.Remove(t, bmo.HostKind, hostName)
	lab.await(t, "deletion", func(host bmo.Host) bool { return host.Gone })
	var left struct{ Nodes []object }
	call(t, http.MethodGet, "/v1/nodes", nil, &left)
	require.Empty(t, left.Nodes)
	require.False(t, guest.isOn(t), "the guest is on after the deletion")
	lab.note("the node is deleted, and the guest is off after %d boots", guest.powerOns())
	lab.operator.CheckLog(t)
}

// operatorLab is a cluster, the operator, unironic, a DHCP server, an image server and a guest behind sushy-tools.
type operatorLab struct {
	*bmo.Cluster
	operator *bmo.Operator
	watch    *bmo.Watch
	guest    domain
	notes    []bmo.Change
}

func newOperatorLab(t *testing.T) *operatorLab {
	t.Helper()
	require.NoError(t, bmo.CheckPrerequisites())
	lab := &operatorLab{guest: startGuestBehindSushyTools(t, false)}
	t.Setenv("UNIRONIC_FAST_TRACK", "true") // as in metal3's own deployments
	startUnironic(t, "agent.initrd")
	lab.Cluster = bmo.StartCluster(t, bmo.NewCertificate(t))
	lab.operator = bmo.NewOperator(t, lab.Cluster,
		"IRONIC_ENDPOINT="+apiURL+"/v1/", "METAL3_AUTH_ROOT_DIR="+t.TempDir(),
		"DEPLOY_KERNEL_URL="+imagesURL+"/vmlinuz", "DEPLOY_RAMDISK_URL="+imagesURL+"/agent.initrd")
	log := createLog(t, "operator.log")
	t.Cleanup(func() { fmt.Fprint(log, lab.operator.Output(t)) })
	lab.operator.Restart(t)
	lab.watch = bmo.StartWatch(t, lab.Cluster)
	began := time.Now()
	t.Cleanup(func() { t.Logf("the host's timeline:\n%s", lab.timeline(began)) })
	return lab
}

func (l *operatorLab) patch(t *testing.T, spec object) {
	t.Helper()
	require.NoError(t, l.Merge(bmo.HostKind, hostName, bmo.Encode(t, object{"spec": spec})))
}

func (l *operatorLab) awaitState(t *testing.T, state string) bmo.Host {
	t.Helper()
	return l.await(t, "state "+state, func(host bmo.Host) bool { return host.Status.Provisioning.State == state })
}

// await fails if the host shows an error, or if neither it nor its node has moved for deployPatience.
func (l *operatorLab) await(t *testing.T, what string, wanted func(bmo.Host) bool) (host bmo.Host) {
	t.Helper()
	progress, progressed := "", time.Now()
	await.Until(t, func() error {
		var shown []string
		host, shown = l.watch.Seen(hostName)
		require.Empty(t, shown, "errors that the host showed")
		var listed struct{ Nodes []object }
		call(t, http.MethodGet, "/v1/nodes?fields=provision_state,clean_step,deploy_step,last_error", nil, &listed)
		if now := fmt.Sprint(host.Status.Provisioning.State, listed.Nodes); now != progress {
			progress, progressed = now, time.Now()
		}
		if time.Since(progressed) < deployPatience {
			await.NoteProgress(t) // a guest's boot shows no progress for longer than await allows
		}
		return await.Check(wanted(host), "no %s: the host and its node are at %s", what, progress)
	})
	return host
}

// note adds what the test saw to the timeline.
func (l *operatorLab) note(format string, args ...any) {
	l.notes = append(l.notes, bmo.Change{Time: time.Now(), State: "  " + fmt.Sprintf(format, args...)})
}

func (l *operatorLab) timeline(began time.Time) string {
	entries := slices.Concat(l.watch.Changes(hostName), l.notes)
	slices.SortStableFunc(entries, func(a, b bmo.Change) int { return a.Time.Compare(b.Time) })
	var text strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&text, "%7s  %s\n", entry.Time.Sub(began).Round(time.Second), entry.State)
	}
	return text.String()
}
