package importing

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
)

// filledNode has a value in every field of the first release's node, and of each kind of part.
func filledNode() (*model.Node, db.NodeParts) {
	at := time.Date(2026, 1, 31, 8, 0, 0, 123456000, time.FixedZone("", 3600))
	object := func(key string) model.Object {
		return model.Object{key: "<é>", "number": json.Number("1.10"), "list": []any{true, nil}}
	}
	record := func(uuid string) model.Record { return model.Record{ID: 2, UUID: uuid, CreatedAt: at, UpdatedAt: &at} }
	reason := model.Reason{Code: "imported", Text: "Imported.", Actor: model.Actor{User: "admin"}}
	node := &model.Node{
		ID: 1, UUID: "node", CreatedAt: at, UpdatedAt: &at,
		Name: new("name"), Description: new("description"), Owner: new("owner"), Lessee: new("lessee"),
		ResourceClass: new("class"), Shard: new("shard"), ConductorGroup: "group", ChassisUUID: new("chassis"),
		ParentNode: new("parent"), AllocationUUID: new("allocation"), Traits: []string{"CUSTOM_B", "CUSTOM_A"},
		Driver: "driver", Interfaces: map[string]string{"power": "fake", "boot": "ipxe"},
		DriverInfo: model.Object{"bmc_address": "192.0.2.1", "bmc_password": "secret"},
		Properties: model.Object{"vendor": "Acme", "cpus": json.Number("4")},
		Extra:      object("extra"), NetworkData: object("network"),
		InstanceInfo: model.Object{"image_source": "http://192.0.2.2/disk", "rescue_password": "secret"},
		InstanceUUID: new("instance"), InstanceName: new("instance name"),
		AutomatedClean: new(false), DisablePowerOff: true, ConsoleEnabled: true,
		Protected: true, ProtectedReason: new("protected"), Retired: true, RetiredReason: new("retired"),
		State: model.CleanFailed, TargetState: model.Available, ProvisionUpdatedAt: &at,
		Power: model.PowerOn, TargetPower: model.PowerOff, LastError: "error",
		Maintenance: true, MaintenanceReason: new("maintenance"), Fault: model.CleanFailure, Busy: true,
		StateCause: reason, MaintenanceCause: &reason,
		CleanStep: object("clean"), DeployStep: object("deploy"), ServiceStep: object("service"),
		RAIDConfig: object("raid"), TargetRAIDConfig: object("target"),
		InspectionStartedAt: &at, InspectionFinishedAt: new(at.Add(time.Minute)),
		BootMode: "uefi", SecureBoot: new(true), Health: "OK", MachineIdentities: []string{"192.0.2.1:443"},
		Learned: model.Learned{
			BootDevice: "disk", Vendor: "Acme", Serial: "1", RootUUID: "root", SecureBootIsOurs: true,
			InstanceDown: true,
		},
		Agent: model.AgentSighting{URL: "https://192.0.2.3", Version: "1", LastHeartbeat: &at},
	}
	return node, db.NodeParts{
		Portgroups: []*model.Portgroup{{
			Record: record("portgroup"), NodeID: 1, NodeUUID: "node", Address: new("52:54:00:00:00:02"),
			Name: new("bond0"), Mode: "802.3ad", PhysicalNetwork: new("network"), Category: new("category"),
			StandalonePorts: true, Properties: object("properties"), Extra: object("extra"),
		}},
		Ports: []*model.Port{{
			Record: record("port"), NodeID: 1, NodeUUID: "node", Address: "52:54:00:00:00:01", Name: new("eth0"),
			Description: new("description"), Vendor: new("vendor"), Category: new("category"),
			PhysicalNetwork: new("network"), PortgroupUUID: new("portgroup"),
			PXEEnabled: true, IsSmartNIC: true, ForDynamicPortgroup: true,
			LocalLinkConnection: object("link"), InternalInfo: object("internal"), Extra: object("extra"),
		}},
		Connectors: []*model.VolumeConnector{{
			Record: record("connector"), NodeID: 1, NodeUUID: "node", Type: "iqn", ConnectorID: "id",
			Extra: object("extra"),
		}},
		Targets: []*model.VolumeTarget{{
			Record: record("target"), NodeID: 1, NodeUUID: "node", VolumeType: "iscsi", VolumeID: "id", BootIndex: 3,
			Properties: model.Object{"auth_password": "secret", "lun": json.Number("1")}, Extra: object("extra"),
		}},
		Allocations: []*model.Allocation{{
			Record: record("allocation"), NodeID: new(int64(1)), NodeUUID: new("node"), Name: new("name"),
			Owner: new("owner"), ResourceClass: new("class"), Traits: []string{"CUSTOM_A"},
			CandidateNodes: []string{"node"}, State: model.AllocationActive, LastError: "error", Extra: object("extra"),
		}},
	}
}

// released is what release 00c43e1 computes for filledNode. Databases hold such values: if ours differed, the next
// import would take every node as changed on both sides.
const released = "203b4d36a0c73ec6f88fe0b31fd788fe92316ed7de266e3661bbb582d30a5c2c"

func TestFingerprint(t *testing.T) {
	t.Parallel()
	type parts = db.NodeParts
	for name, test := range map[string]struct {
		change func(*model.Node, parts)
		counts bool
	}{
		"it is the release's": {func(*model.Node, parts) {}, false},
		"a poll does not count": {func(n *model.Node, _ parts) {
			n.Power, n.Health, n.Properties["vendor"] = model.PowerOff, "Warning", "Other"
		}, false},
		"a secret does not count": {func(n *model.Node, p parts) {
			delete(n.DriverInfo, "bmc_password")
			p.Targets[0].Properties["auth_password"] = "other"
		}, false},
		"ids and the order of traits do not count": {func(n *model.Node, p parts) {
			n.ID, p.Ports[0].ID = 7, 8
			slices.Reverse(n.Traits)
		}, false},
		"the state counts": {func(n *model.Node, _ parts) { n.State = model.Active }, true},
		"a port counts":    {func(_ *model.Node, p parts) { p.Ports[0].PXEEnabled = false }, true},
	} {
		t.Run(name, func(t *testing.T) {
			node, parts := filledNode()
			test.change(node, parts)
			got, err := fingerprint(node, parts)
			require.NoError(t, err)
			assert.Equal(t, test.counts, got != released, got)
		})
	}
}
