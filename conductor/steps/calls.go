package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"unironic/db/model"
	"unironic/drivers"
)

// The names of calls, which pass between processes.
const (
	CallBootDevice    = "boot_device"
	CallBootDevices   = "boot_devices"
	CallSetBootDevice = "set_boot_device"
	CallInjectNMI     = "inject_nmi"
)

// CallDefinition is a call's code and what it needs.
type CallDefinition struct {
	Run func(*Run, context.Context, model.BMCRequest) (model.BMCReply, error)
	// Interface is the kind that must be valid for the call.
	Interface string
	// Describe is set for a call that changes the machine, and words it for the history.
	Describe func(*model.Node, model.BMCRequest) string
}

// Calls maps a call's name to its definition.
var Calls = map[string]CallDefinition{
	CallBootDevice:  {Run: (*Run).answerBootDevice, Interface: "management"},
	CallBootDevices: {Run: (*Run).answerBootDevices, Interface: "management"},
	CallSetBootDevice: {Run: (*Run).answerSetBootDevice, Interface: "management", Describe: func(_ *model.Node, call model.BMCRequest) string {
		return fmt.Sprintf("A client set the boot device to %s (persistent: %t).", call.Device, call.Persistent)
	}},
	CallInjectNMI: {Run: (*Run).answerInjectNMI, Interface: "management", Describe: func(*model.Node, model.BMCRequest) string { return "A client injected an NMI." }},

	CallMedia:         capabilityCall("management", "listing virtual media", "", listMedia),
	CallIndicators:    capabilityCall("management", "indicators", "", listIndicators),
	CallIndicator:     capabilityCall("management", "indicators", "", showIndicator),
	CallSetIndicator:  capabilityCall("management", "indicators", "A client switched an indicator.", setIndicator),
	CallSubscribe:     capabilityCall("vendor", "subscriptions", "A client subscribed to the BMC's events.", subscribe),
	CallUnsubscribe:   capabilityCall("vendor", "subscriptions", "A client ended a subscription to the BMC's events.", unsubscribe),
	CallSubscription:  capabilityCall("vendor", "subscriptions", "", showSubscription),
	CallSubscriptions: capabilityCall("vendor", "subscriptions", "", listSubscriptions),

	CallSendRaw:  rawCall(describeSendRaw, sendRawCall),
	CallResetBMC: rawCall(describeResetBMC, resetBMCCall),
}

func (r *Run) answerInjectNMI(ctx context.Context, _ model.BMCRequest) (model.BMCReply, error) {
	machine, offered, err := through[drivers.Power](r, "management")
	if !offered && err == nil {
		err = model.Refuse(model.Unsupported, "Driver %s does not support injecting an NMI (disabled or not implemented).", r.Node.Driver)
	}
	if err := cmp.Or(err, r.Store.CheckLease(ctx)); err != nil {
		return model.BMCReply{}, err
	}
	return model.BMCReply{}, machine.SetPower(ctx, drivers.InjectNMI)
}

func (r *Run) answerBootDevice(ctx context.Context, _ model.BMCRequest) (model.BMCReply, error) {
	if remembered := r.Node.Learned.BootDevice; remembered != "" {
		return model.BMCReply{Device: remembered, Persistent: true}, nil
	}
	machine, err := r.management()
	if err != nil {
		return model.BMCReply{}, err
	}
	override, err := machine.BootOverride(ctx)
	return model.BMCReply{Device: string(override.Device), Persistent: override.Persistent}, err
}

func (r *Run) answerBootDevices(ctx context.Context, _ model.BMCRequest) (model.BMCReply, error) {
	machine, err := r.management()
	if err != nil {
		return model.BMCReply{}, err
	}
	devices, err := machine.BootDevices(ctx)
	var reply model.BMCReply
	for _, device := range devices {
		reply.Devices = append(reply.Devices, string(device))
	}
	return reply, err
}

func (r *Run) answerSetBootDevice(ctx context.Context, call model.BMCRequest) (model.BMCReply, error) {
	supported, err := r.answerBootDevices(ctx, call)
	if err != nil {
		return model.BMCReply{}, err
	}
	if !slices.Contains(supported.Devices, call.Device) {
		return model.BMCReply{}, model.Refuse(model.Invalid, "Invalid boot device %q specified. The choices are: %q.", call.Device, supported.Devices)
	}
	want := drivers.BootOverride{Device: drivers.BootDevice(call.Device), Persistent: call.Persistent}
	if protocol := protocolOf(r.Node, "management"); protocol != nil && protocol.SetsModeWithDevice {
		want.Mode = bootMode(r.Node)
	}
	return model.BMCReply{}, r.override(ctx, want)
}
