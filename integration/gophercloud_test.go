package integration

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/inventory"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/noauth"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/drivers"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/nodes"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetal/v1/ports"
	inspectornoauth "github.com/gophercloud/gophercloud/v2/openstack/baremetalintrospection/noauth"
	"github.com/gophercloud/gophercloud/v2/openstack/baremetalintrospection/v1/introspection"
	"github.com/gophercloud/gophercloud/v2/openstack/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// operator makes baremetal-operator's calls for one host, with the operator's own client library.
// That library is strict about status codes and types, so each success here checks both.
type operator struct {
	*host
	ctx               context.Context
	ironic, inspector *gophercloud.ServiceClient
	// minor is the API's minor version. It selects which release of the operator to act as.
	minor int
}

// The operators of 2020, of release 0.5 and of release 0.14.
const withInspector, withInventory, withHealth = 56, 81, 110

func TestGophercloudMakesTheOperatorsCalls(t *testing.T) {
	t.Parallel()
	for _, minor := range []int{withInspector, withInventory, withHealth} {
		t.Run(fmt.Sprint("1.", minor), func(t *testing.T) {
			t.Parallel()
			o := newOperator(t, minor)
			o.checkReadiness()
			o.register()
			o.inspect()
			if minor >= withInventory {
				o.prepare()
			}
			o.provision()
			o.switchPower(nodes.PowerStateOpts{Target: nodes.SoftPowerOff, Timeout: 180}, "power off")
			if minor >= withHealth {
				o.attachDataImage()
				o.subscribe()
				o.service()
			}
			o.switchPower(nodes.PowerStateOpts{Target: nodes.PowerOn}, "power on")
			o.awaitRunning(sim.RunningDisk)
			o.detachAndAdopt()
			o.change(nodes.ProvisionStateOpts{Target: nodes.TargetDeleted}, nodes.Available)
			assert.Empty(t, o.Snapshot().Installed.ImageSHA256)
			if minor >= withInventory {
				o.provisionLiveISO()
			}
			if minor >= withHealth {
				o.abortDeployment()
			}
			o.switchPower(nodes.PowerStateOpts{Target: nodes.PowerOff}, "power off")
			o.remove()
		})
	}
}

func newOperator(t *testing.T, minor int) *operator {
	inspector := freeAddress(t)
	s := startSite(t, "--fast-track", "--inspector-listen", inspector)
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	o := &operator{host: &host{site: s, Machine: machine}, ctx: t.Context(), minor: minor}
	o.ironic, err = noauth.NewBareMetalNoAuth(noauth.EndpointOpts{IronicEndpoint: s.url + "/v1/"})
	require.NoError(t, err)
	o.inspector, err = inspectornoauth.NewBareMetalIntrospectionNoAuth(inspectornoauth.EndpointOpts{
		IronicInspectorEndpoint: "http://" + inspector + "/v1/",
	})
	require.NoError(t, err)
	return o
}

func (o *operator) checkReadiness() {
	versions, err := utils.GetSupportedMicroversions(o.ctx, o.ironic)
	require.NoError(o.t, err)
	require.GreaterOrEqual(o.t, versions.MaxMinor, o.minor)
	o.ironic.Microversion = fmt.Sprint("1.", o.minor)

	page, err := drivers.ListDrivers(o.ironic, drivers.ListDriversOpts{}).AllPages(o.ctx)
	require.NoError(o.t, err)
	listed, err := drivers.ExtractDrivers(page)
	require.NoError(o.t, err)
	assert.NotEmpty(o.t, listed)

	switch o.minor {
	case withInspector:
		for _, service := range []*gophercloud.ServiceClient{o.ironic, o.inspector} {
			root := strings.TrimSuffix(service.Endpoint, "/")
			_, err := service.Get(o.ctx, root, nil, nil) //nolint:bodyclose // the library closes it
			assert.NoError(o.t, err)
		}
	case withInventory:
		driver, err := drivers.GetDriverDetails(o.ctx, o.ironic, "redfish").Extract()
		require.NoError(o.t, err)
		assert.Contains(o.t, driver.EnabledInspectInterfaces, "agent")
	}
}

func (o *operator) register() {
	create := nodes.CreateOpts{
		Name: "metal3~" + o.Name() + ".example", Driver: "redfish", DriverInfo: o.DriverInfo(),
		BootInterface: "redfish-virtual-media", InspectInterface: "agent", RAIDInterface: "redfish",
		Properties: object{"capabilities": "boot_mode:uefi", "cpu_arch": "x86_64"},
	}
	switch o.minor {
	case withInspector:
		create.Name, create.InspectInterface, create.RAIDInterface = o.Name(), "inspector", "no-raid"
		maps.Copy(create.DriverInfo,
			object{"deploy_kernel": o.images.Kernel.URL, "deploy_ramdisk": o.images.Ramdisk.URL})
	case withHealth:
		create.FirmwareInterface, create.DisablePowerOff = "redfish", new(false)
	}
	o.requireNotFound(nodes.Get(o.ctx, o.ironic, create.Name).Err)
	require.Empty(o.t, o.listPorts(ports.ListOpts{Address: o.MAC(), Fields: []string{"node_uuid"}}))
	created, err := nodes.Create(o.ctx, o.ironic, create).Extract()
	require.NoError(o.t, err)
	o.uuid = created.UUID
	_, err = ports.Create(o.ctx, o.ironic,
		ports.CreateOpts{NodeUUID: o.uuid, Address: o.MAC(), PXEEnabled: new(true)}).Extract()
	require.NoError(o.t, err)
	owners := o.listPorts(ports.ListOpts{Address: o.MAC(), Fields: []string{"node_uuid"}})
	require.Len(o.t, owners, 1)
	assert.Equal(o.t, o.uuid, owners[0].NodeUUID)
	assert.Len(o.t, o.listPorts(ports.ListOpts{NodeUUID: o.uuid, Fields: []string{"node_uuid", "uuid", "address"}}), 1)

	managed := o.change(nodes.ProvisionStateOpts{Target: nodes.TargetManage}, nodes.Manageable)
	assert.Contains(o.t, []string{"power on", "power off"}, managed.PowerState)
	o.update(nodes.AddOp, object{"/automated_clean": true, "/properties/capabilities": "boot_mode:uefi"})
	if o.minor == withInventory {
		o.update(nodes.AddOp, object{
			"/driver_info/deploy_kernel": o.images.Kernel.URL, "/driver_info/deploy_ramdisk": o.images.Ramdisk.URL,
			"/driver_info/kernel_append_params": "%default% mine=1",
		})
	}

	page, err := nodes.List(o.ironic,
		nodes.ListOpts{Fields: []string{"uuid", "name", "provision_state", "boot_interface"}}).AllPages(o.ctx)
	require.NoError(o.t, err)
	listed, err := nodes.ExtractNodes(page)
	require.NoError(o.t, err)
	require.Len(o.t, listed, 1)
	assert.Equal(o.t, []string{create.Name, "manageable", create.BootInterface},
		[]string{listed[0].Name, listed[0].ProvisionState, listed[0].BootInterface})
}

func (o *operator) inspect() {
	var found inventory.InventoryType
	if o.minor == withInspector {
		o.requireNotFound(introspection.GetIntrospectionStatus(o.ctx, o.inspector, o.uuid).Err)
		o.change(nodes.ProvisionStateOpts{Target: nodes.TargetInspect}, nodes.Manageable)
		status, err := introspection.GetIntrospectionStatus(o.ctx, o.inspector, o.uuid).Extract()
		require.NoError(o.t, err)
		assert.True(o.t, status.Finished)
		assert.Empty(o.t, status.Error)
		assert.NotZero(o.t, status.StartedAt)
		assert.NotZero(o.t, status.FinishedAt)
		data, err := introspection.GetIntrospectionData(o.ctx, o.inspector, o.uuid).Extract()
		require.NoError(o.t, err)
		assert.Equal(o.t, 256<<10, data.MemoryMB)
		assert.Equal(o.t, o.MAC(), data.AllInterfaces["eno1"].MAC)
		assert.NotEmpty(o.t, data.AllInterfaces["eno1"].LLDPProcessed["switch_port_id"])
		found = data.Inventory
	} else {
		o.requireNotFound(nodes.GetInventory(o.ctx, o.ironic, o.uuid).Err)
		o.change(nodes.ProvisionStateOpts{Target: nodes.TargetInspect}, nodes.Manageable)
		data, err := nodes.GetInventory(o.ctx, o.ironic, o.uuid).Extract()
		require.NoError(o.t, err)
		plugins, _, err := data.PluginData.GuessFormat()
		require.NoError(o.t, err)
		require.NotNil(o.t, plugins, "the plugin data was taken for ironic-inspector's")
		assert.Equal(o.t, o.MAC(), plugins.AllInterfaces["eno1"].MACAddress)
		assert.NotEmpty(o.t, plugins.ParsedLLDP["eno1"]["switch_port_id"])
		found = data.Inventory
	}
	assert.Equal(o.t, o.Serial(), found.SystemVendor.SerialNumber)
	assert.Equal(o.t, 256<<10, found.Memory.PhysicalMb)
	require.Len(o.t, found.Interfaces, 1)
	assert.Equal(o.t, o.MAC(), found.Interfaces[0].MACAddress)
	if o.minor == withInventory {
		assert.Contains(o.t, o.Snapshot().KernelLine, "vga=normal mine=1")
	}
}

func (o *operator) prepare() {
	delay := o.setting("PowerOnDelay")
	assert.Equal(o.t, []any{"60", "Integer", new(600)}, []any{delay.Value, delay.AttributeType, delay.UpperBound})
	disks := []nodes.LogicalDisk{{SizeGB: new(100), RAIDLevel: nodes.RAID1, VolumeName: "data"}}
	require.NoError(o.t,
		nodes.SetRAIDConfig(o.ctx, o.ironic, o.uuid, nodes.RAIDConfigOpts{LogicalDisks: disks}).ExtractErr())
	steps := []nodes.CleanStep{
		{Interface: nodes.InterfaceRAID, Step: "delete_configuration"},
		{Interface: nodes.InterfaceRAID, Step: "create_configuration"},
		o.biosStep("PowerOnDelay", 30),
	}
	if o.minor >= withHealth {
		steps = append(steps, o.firmwareStep(sim.BIOSFirmware, "2.0.0"))
	}
	assert.NotEmpty(o.t,
		o.change(nodes.ProvisionStateOpts{Target: nodes.TargetClean, CleanSteps: steps}, nodes.Manageable).RAIDConfig)
	assert.Len(o.t, o.Snapshot().Volumes, 1)
	assert.Equal(o.t, "30", o.setting("PowerOnDelay").Value)
	if o.minor >= withHealth {
		assert.Equal(o.t, "2.0.0", o.firmwareVersion(sim.BIOSFirmware))
		assert.Equal(o.t, "OK", o.get().Health)
	}
}

func (o *operator) imageSettings() object {
	settings := object{
		"/instance_uuid": uuid.NewString(), "/instance_info/image_source": o.images.Disk.URL,
		"/instance_info/image_disk_format": "raw", "/instance_info/image_os_hash_algo": "sha256",
		"/instance_info/image_os_hash_value": o.images.Disk.SHA256,
	}
	hints := object{"name": "s== /dev/sda"}
	maps.Copy(settings, map[int]object{
		withInspector: {"/properties/root_device": hints, "/properties/local_gb": 50, "/instance_info/root_gb": 10},
		withInventory: {"/properties/root_device": hints, "/instance_info/capabilities": object{}},
		withHealth: {
			"/instance_info/root_device": hints, "/instance_info/capabilities": object{},
			"/driver_info/force_persistent_boot_device": "Default",
		},
	}[o.minor])
	return settings
}

func (o *operator) provision() {
	// Older operators name the image before cleaning.
	if o.minor == withInspector {
		o.update(nodes.ReplaceOp, object{"/instance_uuid": uuid.NewString()})
	}
	settings := o.imageSettings()
	if o.minor < withHealth {
		if o.minor == withInspector {
			delete(settings, "/instance_uuid")
		}
		o.update(nodes.AddOp, settings)
	}
	o.change(nodes.ProvisionStateOpts{Target: nodes.TargetProvide}, nodes.Available)
	if o.minor >= withHealth {
		o.update(nodes.AddOp, settings)
	}
	o.validate()
	drive := nodes.ConfigDrive{
		MetaData: object{"metal3-name": o.Name()}, UserData: userDataSecret, NetworkData: object{"links": []object{}},
	}
	active := o.change(nodes.ProvisionStateOpts{Target: nodes.TargetActive, ConfigDrive: drive}, nodes.Active)
	assert.Equal(o.t, o.images.Disk.SHA256, active.InstanceInfo["image_os_hash_value"])
	assert.NotContains(o.t, active.InstanceInfo, "image_checksum")
	installed := o.awaitRunning(sim.RunningDisk).Installed
	assert.Equal(o.t, o.images.Disk.SHA256, installed.ImageSHA256)
	assert.Equal(o.t, userDataSecret, installed.ConfigDrive["openstack/latest/user_data"])
}

func (o *operator) provisionLiveISO() {
	o.update(nodes.AddOp,
		object{
			"/instance_uuid": uuid.NewString(), "/deploy_interface": "ramdisk",
			"/instance_info/boot_iso": o.images.LiveISO.URL,
		})
	o.validate()
	o.change(nodes.ProvisionStateOpts{Target: nodes.TargetActive, ConfigDrive: nodes.ConfigDrive{}}, nodes.Active)
	o.awaitRunning(sim.RunningLiveISO)
	o.change(nodes.ProvisionStateOpts{Target: nodes.TargetDeleted}, nodes.Available)
	o.update(nodes.RemoveOp, object{"/deploy_interface": nil})
	assert.NotEqual(o.t, "ramdisk", o.get().DeployInterface)
}

// abortDeployment is what a forced detaching does.
func (o *operator) abortDeployment() {
	o.fault(sim.Faults{HangingStep: "write_image"})
	o.update(nodes.AddOp, o.imageSettings())
	require.NoError(o.t, nodes.ChangeProvisionState(o.ctx, o.ironic, o.uuid,
		nodes.ProvisionStateOpts{Target: nodes.TargetActive}).ExtractErr())
	o.awaitNode(func(n *nodes.Node) bool {
		return n.ProvisionState == "wait call-back" && n.DeployStep["step"] == "write_image"
	})
	require.NoError(o.t, nodes.ChangeProvisionState(o.ctx, o.ironic, o.uuid,
		nodes.ProvisionStateOpts{Target: nodes.TargetAbort}).ExtractErr())
	failed := o.awaitNode(func(n *nodes.Node) bool {
		return n.ProvisionState == "deploy failed" && n.Reservation == ""
	})
	assert.Contains(o.t, failed.LastError, "aborted")
}

func (o *operator) attachDataImage() {
	image := o.rack.Publish("data.iso", []byte("data for the tenant"))
	attach := nodes.AttachVirtualMediaOpts{DeviceType: nodes.VirtualMediaCD, ImageURL: image.URL}
	require.NoError(o.t, nodes.AttachVirtualMedia(o.ctx, o.ironic, o.uuid, attach).ExtractErr())
	assert.Equal(o.t, []string{image.URL}, o.insertedMedia())
	detach := nodes.DetachVirtualMediaOpts{DeviceTypes: []nodes.VirtualMediaDeviceType{nodes.VirtualMediaCD}}
	require.NoError(o.t, nodes.DetachVirtualMedia(o.ctx, o.ironic, o.uuid, detach).ExtractErr())
	assert.Empty(o.t, o.insertedMedia())
}

func (o *operator) insertedMedia() (images []string) {
	require.Empty(o.t, o.awaitNode(func(n *nodes.Node) bool { return n.Reservation == "" }).LastError)
	var media []struct {
		Image    string
		Inserted bool
	}
	require.NoError(o.t, nodes.GetVirtualMedia(o.ctx, o.ironic, o.uuid).ExtractInto(&media))
	for _, medium := range media {
		if medium.Inserted {
			images = append(images, medium.Image)
		}
	}
	return images
}

func (o *operator) subscribe() {
	created, err := nodes.CreateSubscription(o.ctx, o.ironic, o.uuid,
		nodes.CallVendorPassthruOpts{Method: "create_subscription"},
		nodes.CreateSubscriptionOpts{
			Destination: "https://127.0.0.1/events", Context: "mine",
			HttpHeaders: []map[string]string{{"X-Token": "t"}},
		}).Extract()
	require.NoError(o.t, err)
	require.NotEmpty(o.t, created.Id)
	assert.NoError(o.t,
		nodes.DeleteSubscription(o.ctx, o.ironic, o.uuid, nodes.CallVendorPassthruOpts{Method: "delete_subscription"},
			nodes.DeleteSubscriptionOpts{Id: created.Id}).ExtractErr())
}

func (o *operator) service() {
	steps := []nodes.ServiceStep{o.biosStep("LogicalProc", "Disabled"), o.firmwareStep(sim.BMCFirmware, "3.0.0")}
	o.change(nodes.ProvisionStateOpts{Target: nodes.TargetService, ServiceSteps: steps}, nodes.Active)
	assert.Equal(o.t, "Disabled", o.setting("LogicalProc").Value)
	assert.Equal(o.t, "3.0.0", o.firmwareVersion(sim.BMCFirmware))
}

func (o *operator) detachAndAdopt() {
	before := o.Snapshot()
	o.remove()
	o.register()
	if o.minor < withHealth {
		o.update(nodes.AddOp, o.imageSettings())
	}
	o.change(nodes.ProvisionStateOpts{Target: nodes.TargetAdopt}, nodes.Active)
	assert.Equal(o.t, before.BMCWrites, o.Snapshot().BMCWrites)
}

func (o *operator) remove() {
	if o.minor == withInspector {
		o.update(nodes.ReplaceOp, object{"/maintenance": true})
	} else if o.get().ProvisionState != "available" {
		require.NoError(o.t, nodes.SetMaintenance(o.ctx, o.ironic, o.uuid,
			nodes.MaintenanceOpts{Reason: "forcing deletion"}).ExtractErr())
	}
	require.NoError(o.t, nodes.Delete(o.ctx, o.ironic, o.uuid).ExtractErr())
	o.requireNotFound(nodes.Get(o.ctx, o.ironic, o.uuid).Err)
}

func (o *operator) get() *nodes.Node {
	o.t.Helper()
	n, err := nodes.Get(o.ctx, o.ironic, o.uuid).Extract()
	require.NoError(o.t, err)
	return n
}

func (o *operator) awaitNode(wanted func(*nodes.Node) bool) (n *nodes.Node) {
	o.t.Helper()
	await.Until(o.t, func() error {
		n = o.get()
		return await.Check(wanted(n), "the node is %+v", n)
	})
	return n
}

// change takes the first stable state that it sees for the result, as the operator does.
func (o *operator) change(request nodes.ProvisionStateOpts, endsIn nodes.ProvisionState) *nodes.Node {
	o.t.Helper()
	require.NoError(o.t, nodes.ChangeProvisionState(o.ctx, o.ironic, o.uuid, request).ExtractErr())
	n := o.awaitNode(func(n *nodes.Node) bool {
		return !strings.HasSuffix(n.ProvisionState, "ing") && !strings.Contains(n.ProvisionState, "wait")
	})
	require.Empty(o.t, n.LastError, request.Target)
	require.EqualValues(o.t, endsIn, n.ProvisionState)
	require.Empty(o.t, n.TargetProvisionState)
	return n
}

func (o *operator) switchPower(request nodes.PowerStateOpts, endsIn string) {
	o.t.Helper()
	require.NoError(o.t, nodes.ChangePowerState(o.ctx, o.ironic, o.uuid, request).ExtractErr())
	n := o.awaitNode(func(n *nodes.Node) bool { return n.TargetPowerState == "" })
	require.Equal(o.t, endsIn, n.PowerState, n.LastError)
	assert.Equal(o.t, endsIn == "power on", o.Snapshot().PoweredOn)
}

func (o *operator) update(op nodes.UpdateOp, values object) {
	o.t.Helper()
	var patch nodes.UpdateOpts
	for _, path := range slices.Sorted(maps.Keys(values)) {
		patch = append(patch, nodes.UpdateOperation{Op: op, Path: path, Value: values[path]})
	}
	_, err := nodes.Update(o.ctx, o.ironic, o.uuid, patch).Extract()
	require.NoError(o.t, err)
}

func (o *operator) validate() {
	o.t.Helper()
	validation, err := nodes.Validate(o.ctx, o.ironic, o.uuid).Extract()
	require.NoError(o.t, err)
	require.True(o.t, validation.Boot.Result && validation.Deploy.Result, "%+v", validation)
}

func (o *operator) listPorts(filter ports.ListOpts) []ports.Port {
	o.t.Helper()
	page, err := ports.List(o.ironic, filter).AllPages(o.ctx)
	require.NoError(o.t, err)
	listed, err := ports.ExtractPorts(page)
	require.NoError(o.t, err)
	return listed
}

func (o *operator) setting(name string) nodes.BIOSSetting {
	o.t.Helper()
	settings, err := nodes.ListBIOSSettings(o.ctx, o.ironic, o.uuid, nodes.ListBIOSSettingsOpts{Detail: true}).Extract()
	require.NoError(o.t, err)
	i := slices.IndexFunc(settings, func(setting nodes.BIOSSetting) bool { return setting.Name == name })
	require.NotEqual(o.t, -1, i, "no %s among %+v", name, settings)
	return settings[i]
}

func (o *operator) firmwareVersion(component sim.Component) string {
	o.t.Helper()
	listed, err := nodes.ListFirmware(o.ctx, o.ironic, o.uuid).Extract()
	require.NoError(o.t, err)
	i := slices.IndexFunc(listed, func(firmware nodes.FirmwareComponent) bool {
		return firmware.Component == string(component)
	})
	require.NotEqual(o.t, -1, i, "no %s among %+v", component, listed)
	return listed[i].CurrentVersion
}

func (o *operator) requireNotFound(err error) {
	o.t.Helper()
	require.True(o.t, gophercloud.ResponseCodeIs(err, http.StatusNotFound), "expected 404, got %v", err)
}

func (o *operator) biosStep(name string, value any) nodes.CleanStep {
	return nodes.CleanStep{Interface: nodes.InterfaceBIOS, Step: "apply_configuration", Args: object{
		"settings": []object{{"name": name, "value": value}},
	}}
}

func (o *operator) firmwareStep(component sim.Component, version string) nodes.CleanStep {
	update := object{"component": component, "url": o.rack.FirmwareImage(component, version).URL}
	return nodes.CleanStep{
		Interface: nodes.InterfaceFirmware, Step: "update", Args: object{"settings": []object{update}},
	}
}
