package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
)

func decoded(t *testing.T, text string) (object model.Object) {
	require.NoError(t, model.Decode([]byte(text), &object))
	return object
}

func TestARecordClaimsOnlyWhatIsKnown(t *testing.T) {
	const (
		sata  = `{"name": "/dev/sda", "serial": "A1", "size": 107374182400, "rotational": true, "wwn": null}`
		other = `{"name": "/dev/sdb", "serial": "B2", "size": 500107862016, "rotational": false}`
		nvme  = `{"name": "/dev/nvme0n1", "serial": "N3"}`
		array = `{"name": "/dev/md127"}`
	)
	both := []string{"/dev/sda", "/dev/sdb"}
	for name, test := range map[string]struct {
		step, skipList  string
		disks           []string
		fromInspection  bool
		outcome         model.EraseOutcome
		devices         []string
		scope           model.EraseScope
		ofDisks, phrase string
	}{
		"metadata": {step: eraseMetadata, disks: []string{sata, other}, scope: "metadata", ofDisks: "metadata metadata",
			phrase: "Only metadata was erased, on 2 disks (A1, B2). The data is still there"},
		"whole disks": {step: eraseAll, disks: []string{sata, other}, devices: both, scope: "full", ofDisks: "full full",
			phrase: "All data was erased on 2 disks (A1, B2)."},
		"a disk that the agent left out": {step: eraseAll, disks: []string{sata, other}, devices: both[:1],
			scope: "mixed", ofDisks: "full none", phrase: "Left alone: 1 disk (B2)."},
		"an agent that found no disk": {step: eraseAll, devices: []string{}, scope: "none", phrase: "Nothing was erased"},
		"express without NVMe": {step: eraseExpress, disks: []string{sata}, scope: "metadata", ofDisks: "metadata",
			phrase: "Only metadata was erased"},
		"express may fall back on NVMe": {step: eraseExpress, disks: []string{sata, nvme}, scope: "mixed",
			ofDisks: "metadata unknown", phrase: "only metadata was erased"},
		"skipped by serial": {step: eraseMetadata, skipList: `{"serial": "s== b2"}`, disks: []string{sata, other},
			scope: "metadata", ofDisks: "metadata none", phrase: "on 1 disk (A1). "},
		"every part of a hint must match": {step: eraseMetadata, skipList: `{"size": 100, "rotational": "false"}`,
			disks: []string{sata, other}, scope: "metadata", ofDisks: "metadata metadata"},
		"all skipped": {step: eraseMetadata, skipList: `{"size": 100, "rotational": true}`, disks: []string{sata},
			scope: "none", ofDisks: "none", phrase: "Nothing was erased"},
		"a hint with an operator": {step: eraseMetadata, skipList: `{"size": ">= 200"}`, disks: []string{sata},
			scope: "metadata", ofDisks: "unknown", phrase: "Perhaps left alone: 1 disk (A1)."},
		"the agent's answer settles a hint": {step: eraseAll, skipList: `{"size": ">= 200"}`, disks: []string{sata, other},
			devices: both[:1], scope: "mixed", ofDisks: "full none"},
		"software RAID": {step: eraseAll, disks: []string{sata, array}, devices: []string{"/dev/md127", "/dev/sda"},
			scope: "mixed", ofDisks: "unknown full", phrase: "Some disks may still hold data"},
		"disks that may have been replaced": {step: eraseAll, disks: []string{sata}, fromInspection: true, devices: both,
			scope: "full", ofDisks: "unknown", phrase: "on the disks that the agent found"},
		"unknown disks and a skip list": {step: eraseAll, skipList: `{"serial": "B2"}`, fromInspection: true,
			devices: both[:1], scope: "mixed", ofDisks: "full"},
		"software RAID that only the agent's answer shows": {step: eraseAll, fromInspection: true,
			devices: []string{"/dev/md127", "/dev/sda"}, scope: "mixed", ofDisks: "full unknown"},
		"no disk that is sure": {step: eraseAll, skipList: `{"size": ">= 200"}`, disks: []string{sata}, scope: "mixed",
			ofDisks: "unknown", phrase: "Which were erased is not known."},
		"a custom step may ignore the skip list": {step: "wipe_sed", skipList: `{"serial": "A1"}`, disks: []string{sata},
			scope: "unknown", ofDisks: "unknown"},
		"a custom step": {step: "wipe_sed", disks: []string{sata}, scope: "unknown", ofDisks: "unknown", phrase: "not known"},
		"failed": {step: eraseAll, disks: []string{sata}, outcome: model.EraseFailed, scope: "unknown",
			ofDisks: "unknown", phrase: "no disk counts as erased"},
		"aborted": {step: eraseMetadata, disks: []string{sata}, outcome: model.EraseAborted, scope: "unknown",
			ofDisks: "unknown", phrase: "no disk counts as erased"},
	} {
		t.Run(name, func(t *testing.T) {
			node := &model.Node{Properties: decoded(t, `{"skip_block_devices": [`+test.skipList+`]}`)}
			inventory := decoded(t, `{"disks": [`+strings.Join(test.disks, ",")+`]}`)
			start := model.EraseStart{Step: model.RequestedStep{Interface: "deploy", Name: test.step}}
			require.True(t, Erases(start.Step))
			if start.Listed = !test.fromInspection; start.Listed {
				_, start.Disks = Hardware(node, inventory)
			}
			end := EraseEnd{Outcome: model.EraseSucceeded, Devices: test.devices}
			if test.outcome != "" {
				end.Outcome = test.outcome
			}
			record := Erasure(node, &model.Plan{}, start, end, Inspection{inventory, time.Unix(0, 0)})
			var scopes []string
			for _, disk := range record.Disks {
				scopes = append(scopes, string(disk.Scope))
			}
			assert.Equal(t, test.scope, record.Scope)
			assert.Equal(t, test.ofDisks, strings.Join(scopes, " "))
			assert.Contains(t, record.Summary, test.phrase)
			assert.Equal(t, test.fromInspection, strings.Contains(record.DisksSource, "did not list"))
		})
	}
}

func TestAMachinesWordsStayOneShortLine(t *testing.T) {
	serial, disks := Hardware(&model.Node{}, decoded(t, `{"system_vendor": {"serial_number": "a\u0000\u001b[2J\nb"},
		"disks": [7, {"serial": ["x"], "size": "big", "model": "`+strings.Repeat("m", 5000)+`"}]}`))
	assert.Equal(t, "a [2J b", serial)
	require.Len(t, disks, 1)
	assert.Len(t, []rune(disks[0].Model), longestText)
}

func TestAnImageIsNamedWithoutItsLoginAndNotToANewOwner(t *testing.T) {
	file := File{Kind: "disk image", URL: "https://me:s3cret@192.0.2.1/a.img?sig=s3cret", Digest: "sha256:00"}
	node := &model.Node{Owner: new("red"), Tenancy: model.Tenancy{Instance: []string{"red", "green"}}}
	assert.Equal(t, "The instance's disk image is https://192.0.2.1/a.img, with the digest sha256:00.", Image(node, file).Text)
	node.Owner = new("blue")
	assert.NotContains(t, Image(node, file).Text, "a.img")
	pinned := File{Kind: "container image", URL: "oci://192.0.2.1:5000/os@sha256:" + strings.Repeat("ab", 32)}
	assert.Contains(t, Image(&model.Node{}, pinned).Text, pinned.URL)
}

func TestBIOSChangesHideSecrets(t *testing.T) {
	setting := func(name, value string) drivers.BIOSSetting { return drivers.BIOSSetting{Name: name, Value: &value} }
	typed := setting("Setup", "hunter2")
	typed.AttributeType = new(drivers.BIOSPassword)
	before := []drivers.BIOSSetting{setting("Turbo", "On"), setting("Fan", "Low"), setting("Idle", "C1"), setting("Tag", "a")}
	after := []drivers.BIOSSetting{
		setting("Turbo", "Off"), setting("Fan", "High"), setting("Idle", "C1"), setting("Tag", "a"), typed,
		setting("AdminPassword", "hunter2"), {Name: "Lock"},
	}
	set := drivers.BIOSValues{"Turbo": "Off", "Idle": "C1", "Setup": "hunter2", "AdminPassword": "hunter2", "Lock": "hunter2"}
	assert.Equal(t, "BIOS settings were set: Turbo from On to Off; Idle stays C1; Setup to ******; AdminPassword to ******; "+
		"Lock to ******. BIOS settings have changed since they were last read: Fan from Low to High.",
		BIOSChanged(before, after, set).Text)
	assert.Nil(t, BIOSChanged(nil, after, nil), "a first reading is no change")
}
